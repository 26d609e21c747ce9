//! Plain memory that a run can see. Two accesses to one cell make a data race if one of them writes
//! and nothing orders them. Making a cell writes it, so a thread must not reach one through a
//! pointer that it has read with `Relaxed`.

mod identity;
mod plain;
mod shared;
mod unsafe_cell;

pub(crate) use self::identity::Access;
use self::identity::{Identity, constructors};
pub use self::plain::Cell;
pub use self::shared::Shared;
pub use self::unsafe_cell::{ConstPtr, MutPtr, UnsafeCell};
