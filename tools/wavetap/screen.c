// SPDX-License-Identifier: MIT
#include "screen.h"

#include <stdlib.h>

#ifdef HAVE_NCURSES

#include <curses.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <wchar.h>

#define SIDE_STEP 20

static SCREEN *terminal;
static char *shown;
static int top, left;

bool screen_open(void)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return false;
	terminal = newterm(NULL, stdout, stdin);
	if (!terminal)
		return false;
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	curs_set(0);
	return true;
}

void screen_close(void)
{
	endwin();
	delscreen(terminal);
	free(shown);
}

/* Draws the part of the line that is in view. A byte that is no character here becomes '?'. */
static void draw_line(int row, const char *at, const char *end)
{
	mbstate_t state = { 0 };

	for (int column = -left, width; at < end; column += width) {
		wchar_t character;
		ssize_t length = (ssize_t)mbrtowc(&character, at, (size_t)(end - at), &state);

		if (length <= 0 || wcwidth(character) < 0) {
			state = (mbstate_t){ 0 };
			character = L'?';
		}
		at += MAX(length, 1);
		width = wcwidth(character);
		if (column >= 0 && column + width <= COLS)
			mvaddnwstr(row, column, &character, 1);
	}
}

static void draw(void)
{
	static const char keys[] = "q quits, arrows scroll";
	int lines = 0, row = 0;

	for (const char *at = shown; at && *at; at++)
		lines += *at == '\n';
	top = MAX(MIN(top, lines - (LINES - 1)), 0);
	left = MAX(left, 0);

	erase();
	for (const char *at = shown, *end; at && (end = strchr(at, '\n')); at = end + 1, row++)
		if (row >= top && row - top < LINES - 1)
			draw_line(row - top, at, end);
	attron(A_REVERSE);
	mvaddnstr(LINES - 1, 0, keys, COLS);
	attroff(A_REVERSE);
	refresh();
}

void screen_show(char *text)
{
	free(shown);
	shown = text;
	draw();
}

bool screen_handle_input(void)
{
	for (int key; (key = getch()) != ERR;) {
		if (key == 'q' || key == 'Q')
			return false;
		top += (key == KEY_DOWN) - (key == KEY_UP);
		top += ((key == KEY_NPAGE) - (key == KEY_PPAGE)) * (LINES - 1);
		left += ((key == KEY_RIGHT) - (key == KEY_LEFT)) * SIDE_STEP;
		draw();
	}
	return true;
}

#else

bool screen_open(void)
{
	return false;
}

void screen_close(void)
{
}

void screen_show(char *text)
{
	free(text);
}

bool screen_handle_input(void)
{
	return true;
}

#endif
