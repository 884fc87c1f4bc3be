wavetap(1)

# NAME

wavetap - show what an accelerator, and the program that feeds it, are doing

# SYNOPSIS

*wavetap* _command_ [_option_]... [_input_]

# DESCRIPTION

*wavetap* records the channels of devices and the events of programs into one
trace, which survives a crash of either. It turns that trace, or another tool's,
into a report or a timeline.

*wavetap --help* lists the commands. Each has a page of its own, such as
*wavetap-record*(1).

An _input_ is recognised by its content, and opened read-only: a wavetap trace
or a folder of them, an ovni trace, an msprof folder, a umr log, or a file of
hostcall packets. No output replaces a file without *--force*. Commands that
print take *--json*.

# EXIT STATUS

*0*
	Done.

*1*
	Failed.

*2*
	Wrong usage.

*3*
	The input is damaged or cut short, and what could be saved was written.

*wavetap record* exits with the status of its command.

# FILES

_/dev/wavetap/DEVICE/CHANNEL_
	A channel's rings.

_/dev/wavetap/control_
	Where root's programs provide devices.

_/sys/class/wavetap/_
	Each channel's format, kinds, readers and counts.

# EXAMPLES

```
wavetap record -o run.wavetap -- mpirun -n 2 ./solver
wavetap report run.wavetap
wavetap export run.wavetap -f perfetto -o run.pftrace
```

# SEE ALSO

*wavetap-record*(1), *wavetap-report*(1), *wavetap-export*(1),
*wavetap-waves*(1), *wavetap-doctor*(1), *libwavetap*(3)
