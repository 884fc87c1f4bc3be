// SPDX-License-Identifier: MIT
#include "screen.h"

#include <stdlib.h>

#ifdef HAVE_NCURSES

#include <curses.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <wchar.h>

static SCREEN *terminal;
static char *shown;
static int top, left, widest;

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

/*
 * Draws the part of the line that is in view, and gives the width of the whole. A byte that is no
 * character here becomes '?'.
 */
static int draw_line(int row, const char *at, const char *end)
{
	mbstate_t state = { 0 };
	int column = 0;

	for (int width; at < end; column += width) {
		wchar_t character;
		ssize_t length = (ssize_t)mbrtowc(&character, at, (size_t)(end - at), &state);

		if (length <= 0 || wcwidth(character) < 0) {
			state = (mbstate_t){ 0 };
			character = L'?';
		}
		at += MAX(length, 1);
		width = wcwidth(character);
		if (row >= 0 && row < LINES - 1 && column >= left && column + width <= left + COLS)
			mvaddnwstr(row, column - left, &character, 1);
	}
	return column;
}

static void draw_status(int lines)
{
	char text[96];

	snprintf(text, sizeof(text), "q quits, arrows scroll%s%s%s%s", top ? " | more above" : "",
		 top + LINES - 1 < lines ? " | more below" : "", left ? " | more left" : "",
		 left + COLS < widest ? " | more right" : "");
	attron(A_REVERSE);
	mvaddnstr(LINES - 1, 0, text, COLS);
	attroff(A_REVERSE);
}

static void draw(void)
{
	int lines = 0, row = 0;

	for (const char *at = shown; at && *at; at++)
		lines += *at == '\n';
	top = MAX(MIN(top, lines - (LINES - 1)), 0);
	left = MAX(MIN(left, widest - COLS), 0);

	erase();
	widest = 0;
	for (const char *at = shown, *end; at && (end = strchr(at, '\n')); at = end + 1, row++) {
		int width = draw_line(row - top, at, end);

		widest = MAX(widest, width);
	}
	draw_status(lines);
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
		left += ((key == KEY_RIGHT) - (key == KEY_LEFT)) * MAX(COLS / 2, 1);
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
