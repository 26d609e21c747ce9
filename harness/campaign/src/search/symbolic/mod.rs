//! Searches over symbolic inputs. Each wraps another search, and changes nothing for a test that has
//! no such inputs.

mod enumeration;
mod shortcuts;

pub use self::enumeration::InputEnumeration;
pub use self::shortcuts::Shortcuts;
