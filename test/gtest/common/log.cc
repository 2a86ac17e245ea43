#include "log.h"

#include <ucs/debug/log_def.h>

#include <algorithm>
#include <cstdio>
#include <list>
#include <mutex>

namespace
{

struct log_line {
    ucs_log_level_t level;
    std::string text;
};

std::mutex lines_lock;
std::list<log_line> lines;
bool also_print;

ucs_log_func_rc_t collect(const char *, unsigned, const char *, ucs_log_level_t level,
                          const ucs_log_component_config_t *, const char *format, va_list arguments)
{
    if ((level == UCS_LOG_LEVEL_FATAL) || (level > UCS_LOG_LEVEL_DIAG)) {
        return UCS_LOG_FUNC_RC_CONTINUE;
    }

    char text[2048];
    vsnprintf(text, sizeof(text), format, arguments);

    std::lock_guard<std::mutex> guard(lines_lock);
    lines.push_back({level, text});
    return also_print ? UCS_LOG_FUNC_RC_CONTINUE : UCS_LOG_FUNC_RC_STOP;
}

size_t claim(ucs_log_level_t level, const std::vector<std::string> &words)
{
    std::lock_guard<std::mutex> guard(lines_lock);
    size_t before = lines.size();

    lines.remove_if([&](const log_line &line) {
        return (line.level <= level) &&
               std::all_of(words.begin(), words.end(), [&](const std::string &word) {
                   return line.text.find(word) != std::string::npos;
               });
    });
    return before - lines.size();
}

} // namespace

void logged::start_collecting()
{
    ucs_log_level_t &level = ucs_global_opts.log_component.log_level;

    also_print = level >= UCS_LOG_LEVEL_DIAG;
    level = std::max(level, UCS_LOG_LEVEL_DIAG);
    ucs_log_push_handler(collect);
}

size_t logged::errors(const std::vector<std::string> &words)
{
    return claim(UCS_LOG_LEVEL_WARN, words);
}

size_t logged::notes(const std::vector<std::string> &words)
{
    return claim(UCS_LOG_LEVEL_DIAG, words);
}

std::string logged::unclaimed()
{
    std::lock_guard<std::mutex> guard(lines_lock);
    std::string text;

    for (const log_line &line : lines) {
        if (line.level <= UCS_LOG_LEVEL_WARN) {
            text += line.text + "\n";
        }
    }
    lines.clear();
    return text;
}
