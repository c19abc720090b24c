//! Redis serves numbers only from a block that has been recorded first.
//!
//! | File | Job |
//! |---|---|
//! | `serve` | Takes from the installed blocks of many counters at once |
//! | `refill` | For a counter whose block won't do: take, reserve, install |
//! | `reserve` | Records a block |
//! | `take` | Calls the scripts |
//! | `peek` | Tells the next number, and writes nothing |
//! | `sizing` | How large a block is |

mod peek;
mod refill;
mod reserve;
mod serve;
mod sizing;
mod take;

pub(crate) use self::serve::Blocks;
