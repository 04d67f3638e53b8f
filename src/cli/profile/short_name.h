/* A name from C++ or Rust can fill several lines with its parameters and template arguments. */
#ifndef JITLAMP_CLI_PROFILE_SHORT_NAME_H
#define JITLAMP_CLI_PROFILE_SHORT_NAME_H

/* The name with "..." for what is in its brackets, as in "std::vector<...>::at(...) const". It
 * lasts until the next call. A name whose brackets do not match comes back as it is. */
const char *short_name_of(const char *name);

#endif
