"""--help, --version, exit codes, manual pages and completion, for every subcommand."""

import re

from pages import code_in, page
from sandbox import Sandbox, expect, expect_equal

SERVER = """export AWS_ACCESS_KEY_ID=me AWS_SECRET_ACCESS_KEY=a-long-secret
mkdir -p srv/objects/models/2025 srv/objects/models/2026
for year in 2025 2026; do cat weights.bin >srv/objects/models/$year/weights.bin; done
objrdma serve --listen storage1:18600 --s3 storage1:9000 /srv/objects >server.log &
"""


def help_of(sandbox: Sandbox, command: str) -> str:
    return sandbox.run(f"ARGP_HELP_FMT=rmargin=9000 {command} --help")


def options_in(help_text: str) -> dict[str, str]:
    """Each long option, with the rest of its line."""
    return dict(re.findall(r"^  (?:-., |    )(--[\w-]+)(.*)", help_text, re.M))


def all_commands(sandbox: Sandbox) -> list[str]:
    names = re.findall(r"^  ([a-z]+)  ", help_of(sandbox, "objrdma"), re.M)
    expect("cp" in names, f"--help lists {names}")
    return ["objrdma-run", "objrdma", "objrdma bench rdmo", *(f"objrdma {name}" for name in names)]


def examples(command: str, sandbox: Sandbox) -> None:
    """They are taken from the wrapped text, which is what a reader would paste."""
    found = re.search(r"^Examples?:\n((?:.+\n)+)", sandbox.run(f"{command} --help"), re.M)
    expect(found, "its --help has no example")
    lines = found[1].splitlines() if found else []
    expect(all(command in line for line in lines), f"an example is cut or stray: {lines}")
    if command in ("objrdma serve", "objrdma rdmo"):
        # Each must come up, and end well on SIGTERM.
        ready = "until grep -qs 127.0.0.1 log; do kill -0 $!; sleep 0.05; done"
        runs = [f"{line} >log 2>&1 &\n{ready}\nkill $!\nwait $!\n: >log" for line in lines]
        sandbox.run("\n".join([SERVER.splitlines()[0], *runs]))
    else:
        sandbox.run((SERVER if "storage1" in "".join(lines) else "") + "\n".join(lines))


def conventions(command: str, sandbox: Sandbox) -> None:
    program = command.split()[0]
    version = sandbox.run("pkg-config --modversion ucp-objrdma")
    expect_equal(f"{program} {version}", sandbox.run(f"{command} --version --help"), "--version")
    refusal = sandbox.attempt(f"{command} --no-such-option --help")
    expect_equal(
        (125 if program == "objrdma-run" else 2, ""),
        (refusal.returncode, refusal.stdout),
        "refusal",
    )
    expect(f"{command} --help" in refusal.stderr, f"it does not point to --help: {refusal.stderr}")
    if program == "objrdma":
        asked = sandbox.run(command.replace("objrdma", "objrdma help") + " --")
        expect_equal(sandbox.run(f"{command} --help"), asked, "objrdma help")


def manual_page(command: str, sandbox: Sandbox) -> None:
    folder = sandbox.setup.prefix / "share/man"
    text = (folder / "man1" / f"{command.replace(' ', '-')}.1").read_text().replace("\\-", "-")
    for wanted in ".SH SYNOPSIS", ".SH EXAMPLES", *options_in(help_of(sandbox, command)):
        expect(wanted in text, f"it lacks {wanted}")
    for name, section in re.findall(r"\\fB([\w-]+)\\fR\((\d)\)", text):
        other = folder / f"man{section}/{name}.{section}"
        expect(
            not re.search(r"^\|.*\|$|\]\(|`", other.read_text(), re.M),
            f"Markdown is left in {other}",
        )


def complete(sandbox: Sandbox, *lines: str) -> list[list[str]]:
    """What bash would offer at the end of each line."""
    folder = sandbox.setup.prefix / "share/bash-completion/completions"
    script = ["set +e", f". {folder}/{lines[0].split()[0]}"]
    for line in lines:
        words = re.findall(r"=|[^= ]+|(?<= )$", line)
        script += [
            f"COMP_WORDS=({' '.join(map(quoted, words))}) COMP_CWORD={len(words) - 1}",
            f"read -r _ _ function _ < <(complete -p {words[0]})",
            f'"$function" {words[0]}; echo "${{COMPREPLY[*]}}"',
        ]
    return [sorted(offers.split()) for offers in sandbox.run("\n".join(script)).splitlines()]


def quoted(word: str) -> str:
    return f"'{word}'"


def completed_options(command: str, sandbox: Sandbox) -> None:
    """argp makes --usage apart from --help, which is what the completion reads."""
    real = set(re.findall(r"\[(--[\w-]+=?)", sandbox.run(f"{command} --usage --help")))
    expect_equal([sorted(real)], complete(sandbox, f"{command} --"), "options")


def completed_words(sandbox: Sandbox) -> None:
    names = sorted({command.split()[1] for command in all_commands(sandbox) if " " in command})
    wanted = {
        "objrdma ": sorted([*names, "help"]),
        "objrdma help ": names,
        "objrdma do": ["doctor"],
        "objrdma bench r": ["rdmo"],
        "objrdma cp wei": ["weights.bin"],
        "objrdma cp --rdma=re": ["require"],
        "objrdma cp --jobs ": [],
        "objrdma serve --tls-key no": ["notes.txt"],
        "objrdma env --soft=i": ["iwarp"],
        "objrdma-run --load p": ["plugin", "preload"],
        "objrdma-run --soft=roce -- objrdma-r": ["objrdma-run"],
        "objrdma-run --soft=roce cat --s": [],
        "objrdma-run cat wei": ["weights.bin"],
    }
    expect_equal(wanted, dict(zip(wanted, complete(sandbox, *wanted))), "offers")

    for command, option in (
        ("env", "--soft"),
        ("env", "--load"),
        ("ls", "--rdma"),
        ("ls", "--dialect"),
    ):
        (values,) = complete(sandbox, f"objrdma {command} {option}=")
        refusal = sandbox.attempt(f"objrdma {command} {option}=? --help").stderr
        listed = re.search(r"([\w-]+), ([\w-]+) or ([\w-]+)", refusal)
        expect_equal(sorted(listed.groups()) if listed else refusal, values, option)


def documented_options(sandbox: Sandbox) -> None:
    for name, command in (
        ("s3-gateway", "serve"),
        ("s3-client", "cp"),
        ("rdmo", "rdmo"),
        ("using", "env"),
    ):
        real = options_in(help_of(sandbox, f"objrdma {command}"))
        rows = list(page(name).rows("Option"))
        expect(rows, f"{name} has no table of options")
        for row in rows:
            options = [re.split("[ =]", code)[0] for code in code_in(row["Option"])]
            expect(set(options) <= real.keys(), f"{name}: {command} lacks one of {options}")
            for option, default in zip(options, row.get("Default", "").split(", ")):
                number = default.strip("`").replace(",", "")
                expect(
                    not number[:1].isdigit() or f"(default: {number})" in real[option],
                    f"{name} has {default} for {option}{real[option]}",
                )


def exit_codes(sandbox: Sandbox) -> None:
    wanted = {
        "objrdma": 2,
        "objrdma nothing": 2,
        "objrdma help nothing": 2,
        "objrdma cp weights.bin": 2,
        "objrdma ls": 2,
        "objrdma rm": 2,
        "objrdma token": 2,
        "objrdma env more": 2,
        "objrdma bench --jobs 0": 2,
        "objrdma bench rdmo --count 0": 2,
        "objrdma doctor a b": 2,
        "objrdma rdmo --listen storage1:18610": 2,
        "objrdma serve --listen storage1:18610": 2,
        "objrdma token 12:34": 1,
        "objrdma env >/dev/full": 1,
        "objrdma doctor storage1:18610": 1,
        "objrdma serve --listen storage1:18600 /srv/objects": 1,
        "objrdma bench ucx://storage1:18610": 5,
        "AWS_SECRET_ACCESS_KEY=wrong objrdma bench ucx://storage1": 4,
    }
    for server, absent in ("ucx://storage1/", "ucx://storage1:18610/"), (
        "s3://",
        "--endpoint-url http://gateway:18610 s3://",
    ):
        for use in "cp {}models/2026/{} copy", "ls {}models/2026/{}", "rm -r {}models/2025{}":
            name = "" if use.startswith("rm") else "weights.bin"
            wanted["objrdma " + use.format(server, name + "-not")] = 3
            wanted["AWS_SECRET_ACCESS_KEY=wrong objrdma " + use.format(server, name)] = 4
            wanted["objrdma " + use.format(absent, name)] = 5
        wanted[f"objrdma cp absent {server}models/"] = 3
        wanted[f"objrdma cp weights.bin {server}models/"] = 0
    wanted["objrdma rm -r s3://models/2025-not"] = 0

    runs = [
        f"status=0; ({line}) >out 2>errors || status=$?; echo $status $(grep -c . errors)"
        for line in wanted
    ]
    answers = sandbox.run(SERVER + "\n".join(runs)).splitlines()
    expect_equal(len(wanted), len(answers), "answers")
    wrong = [
        f"{line}: {answer}"
        for (line, status), answer in zip(wanted.items(), answers)
        if int(answer.split()[0]) != status
        or (status and answer.endswith(" 0") and "doctor" not in line)
    ]
    expect(not wrong, "these gave another status, or no message:\n" + "\n".join(wrong))

    documented = {int(row["Status"]) for row in page("command").rows("Status")}
    in_help = re.findall(r"[:;] (\d) ", help_of(sandbox, "objrdma").partition("Exit status")[2])
    expect_equal([set(wanted.values())] * 2, [documented, set(map(int, in_help))], "statuses")
