/* What POSIX does for text, and ISO C does not. */
#include <fnmatch.h>
#include <locale.h>
#include <regex.h>

#include "base/os.h"

/* glibc and musl give a static object for the C locale: this neither allocates nor fails. */
void *vkml_locale_enter(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", NULL));
}

void vkml_locale_leave(void **outer)
{
    freelocale(uselocale(*outer));
}

bool vkml_glob_matches(const char *glob, const char *text)
{
    return fnmatch(glob, text, 0) == 0;
}

bool vkml_regex_list_bytes(const char *expression, bool matches[static UINT8_MAX + 1])
{
    regex_t regex;
    if (regcomp(&regex, expression, REG_EXTENDED | REG_NEWLINE | REG_NOSUB) != 0) {
        return false;
    }
    for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
        matches[byte] = regexec(&regex, (char[]){(char)byte, '\0'}, 0, NULL, 0) == 0;
    }
    regfree(&regex);
    return true;
}
