//! What may happen in a store's life. Every step makes sense after any others, so a history can be shortened freely.

use std::fmt;

use fastrand::Rng;
use sequence_core::Reset;

use crate::modules::{Module, Redefinition, Setting};
use crate::sites::Site;

/// How many processes of the application run at most.
pub const PROCESSES: usize = 3;
const STEPS: usize = 30;

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// A process draws, and starts first if it is not running. `choice` picks among the advice that an error offers.
    Draw {
        process: usize,
        module: Module,
        prefix: &'static str,
        count: usize,
        day: Day,
        choice: usize,
    },
    /// Draws for each recent day that the module has shown, where a repeat would be. It follows no advice.
    Revisit(Module),
    HoursPass(i64),
    Stop {
        process: usize,
    },
    /// Processes that start later have the new setting, and those that run keep the old one.
    Set(Module, Setting),
    Raise(Module, Day, i64),
    ChangeRule {
        module: Module,
        reset: Reset,
        fiscal_year_start: u8,
    },
    /// Nothing stops. A step takes a second, so the processes are behind for the next few.
    Define(Module, Redefinition),
    /// Exports and imports while the application goes on where it is. To its own site, that restores a fresh backup.
    Rehearse(Site),
    Move(Site),
    /// The import stops after this share of its rows. It is then called off, or the application is started on it.
    InterruptedMove {
        to: Site,
        percent: usize,
        called_off: bool,
    },
    /// A Redis gets a ledger, or lets go of the one that it has.
    SwitchLedger,
    /// Only a Redis with a ledger survives this.
    Flush,
    /// Of the SQLite file that keeps the application's records, if there is one.
    BackUp,
    /// The latest backup comes back under the running processes. The operator fences the store, and resumes.
    Restore,
    /// The periods that ended before so many days ago.
    Prune(i64),
    Retire(Module),
    /// Only until the application first draws, or moves.
    JavaDraws(i64),
}

#[derive(Clone, Copy, Debug)]
pub enum Day {
    /// The call names no date.
    Now,
    FromToday(i64),
    /// One of the days that the module's serials have shown.
    Shown(usize),
}

#[derive(Clone)]
pub struct History {
    pub first_site: Site,
    pub steps: Vec<Step>,
}

/// Each history keeps to a few sites, modules and kinds of step, so that its steps meet each other.
struct Cast {
    sites: Vec<Site>,
    modules: Vec<Module>,
}

impl History {
    pub fn random(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let (sites, modules) = (pick(rng, &[2, 2, 3]), pick(rng, &[1, 1, 2]));
        let mut cast =
            Cast { sites: rng.choose_multiple(Site::ALL, sites), modules: rng.choose_multiple(Module::ALL, modules) };
        rng.shuffle(&mut cast.sites);
        // Most begin on the one kind of store that forgets.
        if rng.u8(..3) > 0 {
            cast.sites[0] = Site::Redis(3);
        }
        let left_out = rng.u64(..) & rng.u64(..) & rng.u64(..);
        let mut steps = Vec::new();
        if cast.modules.contains(&Module::Apply) && rng.bool() {
            let beside_java =
                [Step::JavaDraws(40), Step::JavaDraws(3), Step::HoursPass(24), Step::Rehearse(cast.sites[1])];
            steps.extend((0..8).map(|_| pick(rng, &beside_java)));
        }
        while steps.len() < STEPS {
            steps.push(Step::random(rng, &cast, left_out));
        }
        steps.extend(cast.modules.into_iter().map(Step::Revisit));
        Self { first_site: cast.sites[0], steps }
    }
}

impl Step {
    /// Each bit of `left_out` stands for one of the rarer kinds of step.
    fn random(rng: &mut Rng, cast: &Cast, left_out: u64) -> Step {
        let (process, module, site) = (rng.usize(..PROCESSES), pick(rng, &cast.modules), pick(rng, &cast.sites));
        let days = [Day::Now, Day::Now, Day::Shown(rng.usize(..8)), Day::Shown(0), Day::FromToday(rng.i64(-4..=4))];
        let day = pick(rng, &days);
        let (prefix, count) = (pick(rng, module.prefixes()), pick(rng, &[1, 3, 40, 40, 90]));
        let draw = Step::Draw { process, module, prefix, count, day, choice: rng.usize(..6) };
        let resets =
            [Reset::Never, Reset::Never, Reset::Daily, Reset::Weekly, Reset::Monthly, Reset::Quarterly, Reset::Yearly];
        let weighted = [
            (7, Step::HoursPass(pick(rng, &[13, 24, 80, 80, 80, 80, 24 * 35, 24 * 370]))),
            (1, Step::Stop { process }),
            (2, Step::Set(module, Setting::random(rng))),
            (1, Step::Raise(module, day, rng.i64(0..60))),
            (4, Step::ChangeRule { module, reset: pick(rng, &resets), fiscal_year_start: pick(rng, &[1, 4]) }),
            (4, Step::Rehearse(site)),
            (4, Step::Move(site)),
            (1, Step::InterruptedMove { to: site, percent: rng.usize(..100), called_off: rng.bool() }),
            (3, Step::SwitchLedger),
            (1, Step::Flush),
            (5, Step::Define(module, Redefinition::random(rng, &resets))),
            (3, Step::BackUp),
            (4, Step::Restore),
            (2, Step::Prune(pick(rng, &[0, 1, 2, 40]))),
            (1, if rng.u8(..4) == 0 { Step::Retire(module) } else { draw }),
        ];
        let kept = weighted.into_iter().enumerate().filter(|(bit, _)| left_out >> bit & 1 == 0);
        let rarer = kept.flat_map(|(_, (weight, step))| std::iter::repeat_n(step, weight));
        pick(rng, &Vec::from_iter(rarer.chain([draw; 10].into_iter().chain([Step::Revisit(module); 6]))))
    }
}

pub fn pick<T: Copy>(rng: &mut Rng, among: &[T]) -> T {
    among[rng.usize(..among.len())]
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "    on {:?}", self.first_site)?;
        self.steps.iter().try_for_each(|step| writeln!(f, "    {step:?}"))
    }
}
