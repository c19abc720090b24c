//! The numbers that people must print.

mod alphabets;
mod calendars;
mod checks;
mod format;
mod hazards;
mod max;
mod peek;
mod permanent;
mod property;
mod ranges;
mod scramble;
mod tools;
