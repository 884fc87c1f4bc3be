/* SPDX-License-Identifier: MIT */
/* A text that fills the terminal, scrolls, and is replaced now and then. */
#ifndef WAVETAP_SCREEN_H
#define WAVETAP_SCREEN_H

#include <stdbool.h>

/* False if there is no such terminal, or wavetap was built without ncurses. */
bool screen_open(void);
void screen_close(void);

/* Takes @text over, which has no control characters but newlines. */
void screen_show(char *text);

/* Obeys the keys that were pressed, and a change of size. False: the user quits. */
bool screen_handle_input(void);

#endif
