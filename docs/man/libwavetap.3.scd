libwavetap(3)

# NAME

libwavetap, libwavetap-emit - read and provide channels, and emit a program's own events

# SYNOPSIS

```
#include <wavetap/wavetap.h>    /* pkg-config --cflags --libs wavetap */
#include <wavetap/emit.h>       /* pkg-config --cflags --libs wavetap-emit */
```

# DESCRIPTION

Each function's contract is in its header, under _wavetap/_:

[[ *Header*
:[ *Is for*
|  channel.h
:  finding channels and reading them
|  provider.h
:  providing a device from user space
|  recorder.h, input.h
:  writing traces, and reading them
|  monitor.h
:  watching devices live
|  waves.h, ascend.h, hostcall.h
:  AMD wave status, Ascend activities, device printf
|  emit.h, emitter.h
:  a program's own states, marks and counters
|  uapi.h, driver.h
:  the ring layout and the nodes; kernel providers

Neither library exits, prints or installs a signal handler. An options struct
starts with its own size, and zero picks the default of every other member.

# RETURN VALUE

0 or a negative errno, unless the header says otherwise. After a failure in
libwavetap, *wavetap_error*() gives the cause as text.

# SEE ALSO

*wavetap*(1)
