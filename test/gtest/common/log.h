/* Collects UCX's log lines, from every thread, so that tests can claim the ones they expect. */
#pragma once

#include <string>
#include <vector>

namespace logged
{

void start_collecting();

/** Claims the error and warning lines that hold all of these words, and counts them. */
size_t errors(const std::vector<std::string> &words = {});

/** The same, for lines at the diagnostic level too. */
size_t notes(const std::vector<std::string> &words);

/** Forgets all lines. Returns the errors and warnings that no test has claimed. */
std::string unclaimed();

} // namespace logged
