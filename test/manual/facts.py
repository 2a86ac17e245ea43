"""The manual's lists, messages and links agree with the code."""

import ctypes
import functools
import re

from pages import ROOT, Page, all_pages, code_in, page
from sandbox import Sandbox, expect, expect_equal


@functools.cache
def product_source() -> str:
    """With adjacent string literals joined."""
    text = "\n".join(path.read_text() for path in sorted(ROOT.glob("src/**/*.[ch]")))
    return re.sub(r'"\s*\\?\n\s*"', "", text)


def documented_defaults(name: str) -> dict[str, str]:
    return {
        setting: "".join(code_in(row["Default"]))
        for row in page(name).rows("Setting")
        for setting in code_in(row["Setting"])
    }


def expect_same_items(code: dict[str, str], manual: dict[str, str]) -> None:
    expect(code, "found no setting in the code")
    expect(
        code == manual,
        f"only in the code: {code.items() - manual.items()}; "
        f"only in the manual: {manual.items() - code.items()}",
    )


def transport_settings(sandbox: Sandbox) -> None:
    source = (ROOT / "src/uct/objrdma/settings.c").read_text()
    manual = documented_defaults("settings")
    expect_same_items(dict(re.findall(r'\.name = "(\w+)",\s*\.dfl_value = "(.*)"', source)), manual)

    show = "objrdma-run -- ucx_info -c | grep ^UCX_OBJRDMA_"
    shown = sandbox.run(show)
    expect(all(f"UCX_OBJRDMA_{name}=" in shown for name in manual), f"UCX knows only {shown}")
    given = " ".join(f"UCX_OBJRDMA_{name}={value}" for name, value in manual.items())
    expect_equal(shown, sandbox.run(f"{given} {show}"), "with the manual's defaults")
    for each in all_pages():
        named = set(re.findall(r"UCX_OBJRDMA_(\w+)", each.path.read_text()))
        expect(named <= manual.keys(), f"{each.name} names {named - manual.keys()}")


def softnic_settings() -> None:
    source = (ROOT / "contrib/softnic/settings.c").read_text()
    code = re.findall(r'\{"(\w+)", &\w+_type,\s*"(.*?)"', source)
    # The page says these in words.
    expect_same_items(
        {name: "" if value == "none" else value for name, value in code},
        documented_defaults("softnic"),
    )


def other_variables() -> None:
    source = product_source()
    read = set(re.findall(r'getenv\("(\w+)"\)', source))
    read |= set(re.findall(r'"((?:AWS|OBJRDMA)_[A-Z0-9_]+)"', source))
    manual = {
        name for row in page("settings").rows("Variable") for name in code_in(row["Variable"])
    }
    expect(read <= manual, f"settings.md lacks {read - manual}")
    unread = {name for name in manual if f'"{name}"' not in source}
    expect(not unread, f"no program reads {unread}")


def messages(sandbox: Sandbox) -> None:
    """Capitals stand for what varies, and a message may be joined from parts at a colon."""
    literals = "\n".join(re.findall(r'"((?:[^"\\\n]|\\.)*)"', product_source()))
    status_text = ctypes.CDLL("libibverbs.so.1").ibv_wc_status_str
    status_text.restype = ctypes.c_char_p
    literals += "\n".join(status_text(status).decode() for status in range(22))
    of_ucx = sandbox.attempt("UCX_TLS=objrdma ucx_perftest -l -t tag_lat -n 1 2>&1").stdout
    rows = list(page("troubleshooting").rows("Message"))
    expect(rows, "found no message")
    missing = []
    for row in rows:
        text = of_ucx if row["Message"].startswith("UCX's") else literals
        expect(code_in(row["Message"]), f"this row quotes nothing: {row}")
        for message in code_in(row["Message"]):
            for part in re.split(
                r"\b(?:(?:1\.)?N|A|B|DEVICE|PORT|NAME|DIR|ADDRESS)\b|:|[()]", message
            ):
                # One format, "%s failed", serves every call.
                wanted = re.sub(r"(.+) failed$", r"\n\1\n", part.strip())
                if part.strip() not in text and wanted not in text:
                    missing.append(f"'{part.strip()}' of '{message}'")
    expect(not missing, "the source lacks " + "\n".join(missing))


def links() -> None:
    broken = []
    for each in all_pages():
        for target in re.findall(r"\]\(([^)]+)\)", each.prose()):
            if re.match("https?://", target):
                continue
            file, _, anchor = target.partition("#")
            path = each.path.parent / file if file else each.path
            if not path.exists() or (anchor and anchor not in Page(path).anchors()):
                broken.append(f"{each.path.name}: {target}")
    expect(not broken, "\n".join(broken))


def readme_lists_every_page() -> None:
    readme, *manual = all_pages()
    listed = "".join(row["Page"] for row in readme.rows("Page"))
    expect_equal(
        [], [each.name for each in manual if f"docs/{each.path.name}" not in listed], "unlisted"
    )
