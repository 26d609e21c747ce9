//! The handler of `SIGTRAP`, which both breakpoints and watchpoints send.

use core::ffi::{c_int, c_void};
use core::sync::atomic::{AtomicBool, Ordering::SeqCst};

use libc::{siginfo_t, ucontext_t};

use super::hardware::Signal;
use super::image::Image;
use super::state::Process;
use super::watches::{Access, Rank};
use super::{callers, signals, sys, thread};
use crate::budget::Class;
use crate::settings::Mode;
use crate::table::{Kind, Register, Site};

/// About how many nanoseconds the way into the handler and back takes, which it cannot time itself.
/// A watchpoint's is longer because hypervisors intercept it.
const BREAKPOINT_COST: u64 = 2_000;
const WATCHPOINT_COST: u64 = 8_000;

/// An `rbp` that is less than this above `rsp` is taken for a frame pointer.
const LARGEST_FRAME: usize = 64 * 1024;

/// Set when a breakpoint had to come out behind the sampler's back. No watch can be trusted then.
pub static WAS_REENTERED: AtomicBool = AtomicBool::new(false);

/// Runs with all other signals blocked, and may interrupt itself.
pub extern "C" fn handle(_: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes both, and a `siginfo_t` is larger than a `Signal`.
    let (code, signal, mut frame) =
        unsafe { ((*info).si_code, &*info.cast::<Signal>(), Frame(context.cast())) };
    let Some(process) = Process::get() else { return signals::pass_on_trap(info, context) };
    let (image, watchpoint) = (&process.program.image, signal.watchpoint());

    // Equal signals merge, so a breakpoint may show only by the thread being inside an instruction.
    let breakpoint = (image.starting_at(frame.next().wrapping_sub(1)))
        .filter(|&index| code == libc::SI_KERNEL || image.sites[index].length > 1);
    if let Some(index) = breakpoint {
        frame.go_back();
        on_breakpoint(process, index, &frame);
    } else if let Some(slot) = watchpoint {
        on_watchpoint(process, slot, signal, &frame);
    }
    if watchpoint.is_none() && (breakpoint.is_none() || code != libc::SI_KERNEL) {
        signals::pass_on_trap(info, context);
    }
}

fn on_breakpoint(process: &Process, index: usize, frame: &Frame) {
    let (image, thread) = (&process.program.image, thread::current());
    let site = &image.sites[index];
    if thread.is_inside.get() || WAS_REENTERED.load(SeqCst) {
        WAS_REENTERED.store(true, SeqCst);
        return image.restore(site);
    }
    let (started, now) = (sys::cpu_time(), sys::now());
    let (address, size) = (frame.operand(site, image), site.size.into());
    let access = Access { thread, site: index, address, size, writes: site.writes != 0 };
    let cost = || BREAKPOINT_COST + sys::cpu_time() - started;

    // The breakpoint comes out under the lock, so that no watch begins without its guards.
    let wanted = process.own.sampler.with(|sampler| {
        image.restore(site);
        let sampler = sampler.as_deref_mut()?;
        let (class, rank) = if site.kind == Kind::ACCESS {
            let decision = sampler.on_breakpoint(&access, frame.is_private(site), now);
            (decision.class, decision.rank.filter(|_| frame.can_be_watched(&access)))
        } else {
            sampler.unguard(index, now);
            (Class::Hot, None)
        };
        if rank.is_none() {
            sampler.budget.spend(class, cost());
        }
        rank
    });
    match (wanted, process.program.settings.mode) {
        (None, _) => {}
        (Some(rank), Mode::Collide) => delay(process, access, rank, cost),
        (Some(rank), Mode::Clock) => {
            let outermost = callers::outermost_hooked(image, frame.next());
            let outermost = outermost.filter(|_| thread.enrol());
            process.with_sampler(|sampler| {
                outermost.map(|outermost| sampler.watch(access, rank, outermost, sys::now()));
                sampler.budget.spend(rank.0, cost());
            });
        }
    }
}

/// Holds the thread before its access for as long as the access is watched.
fn delay(process: &Process, access: Access, rank: Rank, cost: impl Fn() -> u64) {
    let window = process.with_sampler(|sampler| {
        let window = if sampler.watch(access, rank, 0, sys::now()) { sampler.window() } else { 0 };
        // The delay is paid for in advance, so that other threads do not spend the same credit.
        sampler.budget.spend_asleep(rank.0, window);
        window
    });
    if let Some(window @ 1..) = window {
        sys::sleep(window);
    }
    process.with_sampler(|sampler| {
        sampler.forget(access.thread);
        sampler.budget.spend(rank.0, cost());
    });
}

/// The thread is just past the instruction that made the access.
fn on_watchpoint(process: &Process, slot: usize, signal: &Signal, frame: &Frame) {
    let (image, thread) = (&process.program.image, thread::current());
    if thread.is_inside.get() {
        return;
    }
    let started = sys::cpu_time();
    let access = image.ending_at(frame.next()).and_then(|index| {
        let Site { kind, writes, size, .. } = image.sites[index];
        let is_plain = matches!(kind, Kind::ACCESS | Kind::LOCAL) && !signal.is_late();
        let (address, size) = (signal.address, size.into());
        is_plain.then_some(Access { thread, site: index, address, size, writes: writes != 0 })
    });
    process.with_sampler(|sampler| {
        let class =
            sampler.on_watchpoint(slot, access.filter(|_| !WAS_REENTERED.load(SeqCst)), sys::now());
        sampler.budget.spend(class, WATCHPOINT_COST + sys::cpu_time() - started);
    });
}

/// The interrupted thread's registers.
struct Frame(*mut ucontext_t);

impl Frame {
    fn saved(&self, index: c_int) -> usize {
        // SAFETY: the context lasts as long as the handler.
        unsafe { (*self.0).uc_mcontext.gregs[index as usize] as usize }
    }

    /// The address at which the thread will go on.
    fn next(&self) -> usize {
        self.saved(libc::REG_RIP)
    }

    /// Undoes the step over a breakpoint.
    fn go_back(&mut self) {
        // SAFETY: as in `saved`.
        unsafe { (*self.0).uc_mcontext.gregs[libc::REG_RIP as usize] -= 1 };
    }

    fn register(&self, register: Register) -> usize {
        use libc::*;
        const BY_NUMBER: [c_int; 16] = [
            REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI, REG_R8, REG_R9,
            REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
        ];
        BY_NUMBER.get(usize::from(register.0)).map_or(0, |&index| self.saved(index))
    }

    /// The address that `site` is about to access.
    fn operand(&self, site: &Site, image: &Image) -> usize {
        let base = if site.base == Register::IMAGE { image.bias } else { self.register(site.base) };
        let index = self.register(site.index).wrapping_mul(site.scale.into());
        base.wrapping_add(index).wrapping_add_signed(site.displacement as isize)
    }

    /// Whether `site` addresses its own frame through the frame pointer.
    fn is_private(&self, site: &Site) -> bool {
        let height = self.register(Register::RBP).wrapping_sub(self.register(Register::RSP));
        site.base == Register::RBP && site.displacement < 0 && height < LARGEST_FRAME
    }

    /// False if the access is about to fault, or on a signal stack, which is too small to unwind on.
    fn can_be_watched(&self, access: &Access) -> bool {
        // SAFETY: as in `saved`.
        let stack = unsafe { (*self.0).uc_stack };
        let depth = self.register(Register::RSP).wrapping_sub(stack.ss_sp.addr());
        depth >= stack.ss_size && (sys::PAGE..1 << 47).contains(&access.address)
    }
}
