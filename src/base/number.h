/* Decimal text to double, whatever the host program's locale. */
#ifndef STO_BASE_NUMBER_H
#define STO_BASE_NUMBER_H

/* Like strtod in the C locale. */
double sto_strtod(const char *text, char **end);

#endif
