//! Which module serves which system call.

#![expect(non_upper_case_globals, reason = "the names are libc's")]

use std::ffi::{c_int, c_long};

use libc::*;
use racefuzz_core::engine::OpKind;

use super::call::Call;
use super::{
    barriers, cpus, effects, file_times, futex, ids, ipc, kill, leftovers, limits, memory,
    multiplex, network, open, ordering, output, proc_paths, processes, random, signal_calls, sleep,
    time, timerfd, timers, transfer, waits,
};
use crate::arch::legacy;
use crate::mode::Mode;
use crate::os::sys::error;
use crate::state::with;
use crate::step::budget::spend_at;
use crate::step::delivery::{catch_up, take_signals};
use crate::step::{cancellation, exit_program, stop_before};

/// What a call counts for even if it is no step, so that a loop of them soon takes one.
const CALL_COST: i64 = 64;

/// The calls that are points of cancellation even if they do not have to wait. libc makes others,
/// such as `open` and `read`, also where it must not be cancelled, and the two cases cannot be told
/// apart here.
const CANCELLATION_POINTS: [c_long; 9] = [
    SYS_recvfrom,
    SYS_recvmsg,
    SYS_write,
    SYS_writev,
    SYS_sendto,
    SYS_sendmsg,
    legacy::SYS_poll,
    legacy::SYS_epoll_wait,
    SYS_fsync,
];

/// `futex_waitv`, `futex_wake`, `futex_wait` and `futex_requeue`.
const NEWER_FUTEX_CALLS: [c_long; 4] = [449, 454, 455, 456];

/// Answers a system call. An error is a negated `errno`.
#[inline(always)]
pub fn serve(call: Call) -> isize {
    spend_at(call.place, CALL_COST);
    // A signal that has come before the call does not interrupt it.
    take_signals(call.place);
    if call.number == SYS_futex { futex::serve(&call) } else { serve_rarer(&call) }
}

/// Answers a call of the [loader](crate::os::loader), which is no step.
pub fn serve_loader(call: Call) -> isize {
    match call.number {
        // The loader is printing an error, or exiting.
        SYS_write | SYS_writev | SYS_exit_group => serve(call),
        SYS_rt_sigprocmask => signal_calls::change_mask(&call),
        _ => memory::serve(&call).unwrap_or_else(|| call.perform()),
    }
}

/// Serves any call but `futex`. The calls in this table are no step, or take their steps
/// themselves.
fn serve_rarer(call: &Call) -> isize {
    if CANCELLATION_POINTS.contains(&call.number) {
        cancellation::end_if_due(call.place);
    }
    match call.number {
        SYS_sched_yield => futex::yield_now(call),
        SYS_clock_gettime => time::read_clock(call),
        SYS_gettimeofday => time::read_date(call),
        legacy::SYS_time => time::read_seconds(call),
        SYS_nanosleep => sleep::sleep(call),
        SYS_clock_nanosleep => sleep::sleep_on_clock(call),
        SYS_write | SYS_writev if output::is_captured(call) => output::write(call),
        SYS_getrandom => random::get(call),
        SYS_getpid => with(|runtime| runtime.process.threads.process_id) as isize,
        SYS_getppid => with(|runtime| runtime.process.parent_id) as isize,
        SYS_gettid => with(|runtime| runtime.process.threads.id_of(runtime.current)) as isize,
        SYS_prctl if call.int(0) == PR_SET_NAME => {
            let name = call.string(1);
            with(|runtime| runtime.rename(runtime.current, name));
            0
        }
        SYS_prctl if call.int(0) == PR_GET_NAME => {
            call.answer(1, with(|runtime| runtime.name_of(runtime.current)))
        }
        SYS_getcpu => cpus::tell_current(call),
        SYS_sched_getaffinity => cpus::affinity(call),
        SYS_sched_setaffinity => cpus::set_affinity(call),
        SYS_rt_sigaction => signal_calls::change_action(call),
        SYS_rt_sigprocmask => signal_calls::change_mask(call),
        SYS_sigaltstack => signal_calls::change_stack(call),
        SYS_clone | SYS_clone3 | legacy::SYS_fork | legacy::SYS_vfork => processes::fork(call),
        SYS_exit_group => exit_program(call.place.statement, call.int(0)),
        _ => memory::serve(call).unwrap_or_else(|| communicate(call)),
    }
}

/// Serves a call as one step, through which threads may communicate.
fn communicate(call: &Call) -> isize {
    let (number, args) = legacy::modernise(call.number, call.args);
    let call = &Call { number, args, ..*call };
    let perform = || {
        limits::check_request(call);
        effects::prepare_for(call);
        call.touch();
        catch_up();
        let result = file_times::around(call, || serve_step(call));
        limits::check_result(call, result);
        result
    };
    let result = if Mode::now() == Mode::Program {
        stop_before(call.place, call.op(OpKind::External));
        ordering::record(call, perform)
    } else {
        perform()
    };
    catch_up();
    take_signals(call.place);
    result
}

/// Makes `call`, with any wait in it replaced by one in the engine.
fn serve_step(call: &Call) -> isize {
    let lacks = |index, flag| call.int(index) & flag == 0;
    let adding = |index: usize, flag: c_int| call.with(index, call.args[index] | flag as usize);
    if let Some(result) = open::virtual_file(call).or_else(|| proc_paths::look_up(call)) {
        return result;
    }
    match call.number {
        SYS_read | SYS_readv => transfer::read(call),
        SYS_pread64 | SYS_preadv if let Some(result) = random::read(call) => result,
        SYS_preadv2 if call.args[3] == usize::MAX && call.args[5] == 0 => {
            transfer::read(&Call { number: SYS_readv, ..*call })
        }
        SYS_pwritev2 if call.args[3] == usize::MAX && call.args[5] == 0 => {
            transfer::send(&Call { number: SYS_writev, ..*call }, 0)
        }
        SYS_accept | SYS_accept4 => transfer::accept(call),
        SYS_recvmsg => transfer::receive(call, 2),
        SYS_recvfrom | SYS_recvmmsg => transfer::receive(call, 3),
        SYS_write | SYS_writev => transfer::send(call, 0),
        SYS_sendmsg => transfer::send(call, call.int(2)),
        SYS_sendto | SYS_sendmmsg => transfer::send(call, call.int(3)),
        SYS_sendfile => transfer::copy(call, 1, 0, 0),
        SYS_splice => transfer::copy(call, 0, 2, call.int(5)),
        SYS_tee => transfer::copy(call, 0, 1, call.int(3)),
        SYS_socket => network::open(call),
        SYS_bind => network::bind(call),
        SYS_connect => network::connect(call),

        legacy::SYS_poll => multiplex::poll(call),
        SYS_ppoll => multiplex::ppoll(call),
        legacy::SYS_select => multiplex::select(call),
        SYS_pselect6 => multiplex::pselect(call),
        legacy::SYS_epoll_wait => multiplex::epoll_wait(call),
        SYS_epoll_pwait => multiplex::epoll_pwait(call),
        SYS_epoll_pwait2 => multiplex::epoll_pwait2(call),

        SYS_openat | SYS_openat2 => open::file(call),
        SYS_inotify_init1 => open::to_outside(call),
        SYS_getdents64 if let Some(result) = proc_paths::list_threads(call) => result,
        SYS_close | SYS_close_range => output::close(call),
        legacy::SYS_dup2 | SYS_dup3 => output::redirect(call),
        SYS_flock if lacks(1, LOCK_NB) => waits::lock_file(adding(1, LOCK_NB)),
        SYS_fcntl if call.int(1) == F_SETLKW => waits::lock_file(call.with(1, F_SETLK as usize)),
        SYS_fcntl if call.int(1) == F_OFD_SETLKW => {
            waits::lock_file(call.with(1, F_OFD_SETLK as usize))
        }

        SYS_timerfd_create => timerfd::create(call),
        SYS_timerfd_settime => timerfd::set(call),
        SYS_timerfd_gettime => timerfd::get(call),
        SYS_timer_create => timers::create(call),
        SYS_timer_settime | SYS_timer_gettime | SYS_timer_getoverrun | SYS_timer_delete => {
            timers::serve_created(call)
        }
        legacy::SYS_alarm => timers::alarm(call),
        SYS_setitimer => timers::set_interval(call),
        SYS_getitimer => timers::interval(call),
        SYS_clock_getres => time::resolution(call),
        SYS_getrusage => time::read_usage(call),
        SYS_times => time::read_ticks(call),
        SYS_clock_settime | SYS_settimeofday => time::refuse_to_set(call),
        SYS_adjtimex => time::adjust(call, 0),
        SYS_clock_adjtime => time::adjust(call, 1),

        SYS_kill
        | SYS_tkill
        | SYS_tgkill
        | SYS_rt_sigqueueinfo
        | SYS_rt_tgsigqueueinfo
        | SYS_pidfd_send_signal => kill::send(call),
        legacy::SYS_pause => signal_calls::suspend(call, 0),
        SYS_rt_sigsuspend => signal_calls::suspend(call, call.args[0]),
        SYS_rt_sigtimedwait => signal_calls::await_info(call),
        SYS_rt_sigpending => signal_calls::tell_pending(call),
        SYS_signalfd4 => signal_calls::open_descriptor(call),

        SYS_wait4 if lacks(2, WNOHANG) => processes::wait(adding(2, WNOHANG)),
        SYS_waitid if lacks(3, WNOHANG) => processes::wait_for_info(adding(3, WNOHANG)),
        SYS_execve | SYS_execveat => processes::replace_program(call),
        SYS_exit => {
            call.refuse("ends its thread other than by `pthread_exit`, which is not controlled")
        }

        SYS_membarrier => barriers::membarrier(call),
        SYS_shmget => leftovers::get_object(call, SYS_shmctl),
        SYS_semget => leftovers::get_object(call, SYS_semctl),
        SYS_msgget => leftovers::get_object(call, SYS_msgctl),
        SYS_semop | SYS_semtimedop => ipc::change_semaphores(call),
        SYS_msgsnd if lacks(3, IPC_NOWAIT) => ipc::wait(adding(3, IPC_NOWAIT), EAGAIN, None),
        SYS_msgrcv if lacks(4, IPC_NOWAIT) => ipc::wait(adding(4, IPC_NOWAIT), ENOMSG, None),
        SYS_mq_timedsend | SYS_mq_timedreceive => ipc::use_queue(call),
        // Requests to `io_uring` would complete unseen, in real time. Most programs fall back on
        // `epoll`.
        SYS_io_uring_setup => {
            with(|runtime| runtime.process.run.lacks_io_uring = true);
            error(ENOSYS)
        }
        number if NEWER_FUTEX_CALLS.contains(&number) => {
            call.refuse(&format!("makes futex system call {number}, which is not controlled"))
        }
        _ => ids::serve(call).unwrap_or_else(|| call.perform()),
    }
}
