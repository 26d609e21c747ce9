# Makes gdb see the program's threads, which are fibers on one kernel thread.
#
# The runtime keeps each thread's innermost frame in a table. To show a thread, an unwinder tells
# gdb that this frame is the caller of the real one. No register or memory is changed.

import json
import os
import struct

import gdb
import gdb.unwinder

SESSION = {}
TIMER_SIGNAL = "SIG64"
# The runtime handles these itself: system calls, writes to statics, and crashes.
OWN_SIGNALS = "SIGSYS SIGSEGV SIGBUS SIGILL SIGFPE SIGABRT SIGPIPE " + TIMER_SIGNAL


def quietly(command):
    return gdb.execute(command, to_string=True)


def words(address, count):
    memory = gdb.selected_inferior().read_memory(address, 8 * count)
    return struct.unpack("<%dQ" % count, bytes(memory))


def exported(name):
    if not gdb.selected_inferior().pid:
        raise gdb.GdbError("the program is not running; `run` starts it again")
    # The symbol has no type, and only C's syntax lets it be given one.
    language = gdb.parameter("language")
    quietly("set language c")
    try:
        return int(gdb.parse_and_eval("*(unsigned long *) &" + name))
    finally:
        quietly("set language " + language)


def stand(thread):
    """The instruction, stack and frame pointers of a thread; None unless it is alive."""
    registers = words(exported("RACEFUZZ_STANDS") + 24 * thread, 3)
    return registers if registers[0] else None


def awaits(thread):
    """The await at which a task is suspended at the latest stop. Its frames are gone by then."""
    serial = exported("RACEFUZZ_STOP")
    stops = [stop for stop in SESSION["stops"] if stop["serial"] == serial and "awaits" in stop]
    return stops[-1]["awaits"][thread] if stops else None


class FrameId:
    def __init__(self, sp, pc):
        self.sp, self.pc = sp, pc


class Splice(gdb.unwinder.Unwinder):
    def __init__(self):
        super().__init__("racefuzz")
        self.real = self.shown = None

    def show(self, registers):
        """Has backtraces go on at `registers`, or as they really do."""
        self.real = None
        gdb.invalidate_cached_frames()
        if registers:
            frame = gdb.newest_frame()
            self.real, self.shown = (frame.pc(), int(frame.read_register("rsp"))), registers
            gdb.invalidate_cached_frames()

    def __call__(self, frame):
        if self.real is None:
            return None
        pc, sp = frame.read_register("rip"), frame.read_register("rsp")
        if (int(pc), int(sp)) != self.real:
            return None
        address, stack, base = (gdb.Value(word).cast(sp.type) for word in self.shown)
        info = frame.create_unwind_info(FrameId(stack, pc))
        for name, value in (("rip", address), ("rsp", stack), ("rbp", base)):
            info.add_saved_register(name, value)
        return info


SPLICE = Splice()


def frames():
    """The frames of the thread that is shown, innermost first."""
    frame = gdb.newest_frame()
    while frame.type() == gdb.INLINE_FRAME:
        frame = frame.older()
    try:
        frame = frame.older()
        while frame is not None:
            yield frame
            frame = frame.older()
    except gdb.error:
        return


def place(frame):
    line = frame.find_sal()
    return (os.path.realpath(line.symtab.fullname()) if line.symtab else "", line.line)


def is_outside_std(frame):
    file = place(frame)[0]
    return os.path.isfile(file) and "/rustlib/src/" not in file and not file.startswith("/usr/")


def select(thread, wanted=None):
    """Selects the frame of `thread` at the `wanted` file and line, or its first outside `std`."""
    if awaits(thread):
        print("%s is suspended at %s, and has no frames." % (SESSION["threads"][thread], awaits(thread)))
        return gdb.execute("list %s,+0" % awaits(thread))
    registers = stand(thread)
    if registers is None:
        raise gdb.GdbError("%s has not started, or has ended" % SESSION["threads"][thread])
    SPLICE.show(registers)
    stack = list(frames())
    exact = (frame for frame in stack if place(frame) == wanted)
    own = (frame for frame in stack if is_outside_std(frame))
    frame = next(exact, None) or next(own, None) or next(iter(stack), None)
    if frame is not None:
        frame.select()
    gdb.execute("frame")


class Threads(gdb.Command):
    """List the program's threads, each with its backtrace."""

    def invoke(self, arguments, from_tty):
        before = SPLICE.shown if SPLICE.real else None
        level = gdb.selected_frame().level() if gdb.selected_inferior().pid else 0
        try:
            for thread, name in enumerate(SESSION["threads"]):
                registers = stand(thread)
                if registers is None:
                    continue
                print("\nThread %d, %s:" % (thread, name))
                if awaits(thread):
                    print("suspended at", awaits(thread))
                    continue
                SPLICE.show(registers)
                for frame in frames():
                    line = frame.find_sal()
                    at = " at %s:%d" % (line.symtab.filename, line.line) if line.symtab else ""
                    print("#%-3d%s%s" % (frame.level(), frame.name() or "??", at))
        finally:
            if gdb.selected_inferior().pid:
                SPLICE.show(before)
                quietly("frame %d" % level)


class Thread(gdb.Command):
    """Select the frames of a thread, by its number in `racefuzz threads` or by its name."""

    def invoke(self, argument, from_tty):
        argument = argument.strip().strip('"')
        for thread, name in enumerate(SESSION["threads"]):
            if argument in (str(thread), name.strip('"')):
                return select(thread)
        raise gdb.GdbError("no thread is called `%s`; `racefuzz threads` lists them" % argument)


class Stopped(gdb.Command):
    """Say at which step the run has stopped, and select its frame."""

    def invoke(self, arguments, from_tty):
        serial = exported("RACEFUZZ_STOP")
        stop = [stop for stop in SESSION["stops"] if stop["serial"] == serial]
        if not stop:
            raise gdb.GdbError("the run has not come to a step at which it stops")
        stop = stop[-1]
        if stop["step"] is None:
            print("\nThe run has ended.")
        else:
            which = ", the decisive one" if stop["decisive"] else ""
            name = SESSION["threads"][stop["thread"]]
            print("\nStep %d%s: %s %s" % (stop["step"], which, name, stop["label"]))
        if stand(stop["thread"]):
            select(stop["thread"], (os.path.realpath(stop["file"]), stop["line"]))


def on_library(event):
    if "breakpoint" not in SESSION and "racefuzz" in os.path.basename(event.new_objfile.filename):
        if event.new_objfile.filename != gdb.current_progspace().filename:
            SESSION["breakpoint"] = gdb.Breakpoint("racefuzz_stopped", internal=True)
            SESSION["breakpoint"].silent = True


def on_stop(event):
    # The watchdog would take a thread that is being stepped through for one that hangs.
    quietly("handle %s nopass" % TIMER_SIGNAL)
    if SESSION.get("breakpoint") in getattr(event, "breakpoints", ()):
        gdb.execute("racefuzz step")


def on_continue(event):
    SPLICE.real = None


def begin(session):
    SESSION.update(session)
    gdb.unwinder.register_unwinder(None, SPLICE, replace=True)
    gdb.Command("racefuzz", gdb.COMMAND_USER, gdb.COMPLETE_COMMAND, True)
    for name, command in (("threads", Threads), ("thread", Thread), ("step", Stopped)):
        command("racefuzz " + name, gdb.COMMAND_USER)
    # The kernel threads that gdb sees only lend their thread-locals, and sleep.
    quietly("set print thread-events off")
    quietly("set startup-with-shell on")
    quietly("set exec-wrapper /bin/sh " + session["wrapper"])
    quietly("handle %s nostop noprint pass" % OWN_SIGNALS)
    gdb.events.new_objfile.connect(on_library)
    gdb.events.stop.connect(on_stop)
    gdb.events.cont.connect(on_continue)
    gdb.events.exited.connect(lambda event: quietly("handle %s pass" % TIMER_SIGNAL))
    print("`racefuzz threads` lists the program's threads, and `racefuzz thread N` selects one.")
    gdb.execute("run")
