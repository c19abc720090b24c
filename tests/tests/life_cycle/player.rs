//! An application and its operator, who do what the manual says.

use sequence_core::{Change, Context, Date, Error, Result, Sequence, Series, Target};
use sequence_tests::{Redis, as_time_passes};

use crate::advice::check_is_a_refusal;
use crate::file::File;
use crate::history::{Day, History, PROCESSES, Step};
use crate::modules::{Module, Printed, Setting, Settings};
use crate::sites::{Backup, HOUR, Site, Sites};

/// Why a history failed.
pub type Outcome<T = ()> = Result<T, String>;

/// How many errors in a row a person acts on before giving a call up.
const PATIENCE: usize = 4;
const RECENT_DAYS: usize = 6;

#[derive(Debug, Default)]
pub struct Tally {
    pub served: u64,
    pub refused: u64,
    pub advice_followed: u64,
    pub imports: u64,
    pub defined: u64,
    pub restored: u64,
    pub pruned: u64,
    pub retired: u64,
}

/// It keeps the settings with which it started.
struct Process {
    sequence: Sequence,
    settings: [Settings; 4],
}

#[derive(PartialEq)]
enum Java {
    /// It may yet draw.
    Running {
        has_drawn: bool,
    },
    Stopped {
        has_drawn: bool,
    },
}

pub struct Player<'a> {
    sites: Sites<'a>,
    /// Where the application counts.
    site: Site,
    pub settings: [Settings; 4],
    processes: [Option<Process>; PROCESSES],
    printed: [Printed; 4],
    /// From then on, the application draws from the module by its name alone.
    pub is_defined: [bool; 4],
    java: Java,
    /// The file whose import into the application's site was interrupted.
    unfinished: Option<File>,
    backup: Option<Backup>,
    pub tally: &'a mut Tally,
}

impl<'a> Player<'a> {
    pub async fn play(redis: &'a Redis, history: &History, tally: &'a mut Tally) -> Outcome {
        let mut player = Player {
            sites: Sites::new(redis),
            site: history.first_site,
            settings: Module::ALL.map(Module::first_settings),
            processes: Default::default(),
            printed: Default::default(),
            is_defined: [false; 4],
            java: Java::Running { has_drawn: false },
            unfinished: None,
            backup: None,
            tally,
        };
        let mut outcome = Ok(());
        for step in &history.steps {
            player.sites.pass(1);
            outcome = player.take(*step).await;
            if outcome.is_err() {
                break;
            }
        }
        player.stop_all().await;
        outcome
    }

    async fn take(&mut self, step: Step) -> Outcome {
        if !matches!(step, Step::JavaDraws(_) | Step::HoursPass(_) | Step::Rehearse(_)) {
            self.stop_java();
        }
        if !self.leaves_the_backup_good(step) {
            self.backup = None;
        }
        match step {
            Step::BackUp if self.unfinished.is_none() => {
                let site = self.site;
                self.on(site, async |_| Ok(())).await.map_err(fatal)?;
                self.backup = self.sites.back_up(site);
            }
            Step::Restore => self.restore().await?,
            Step::Prune(days) => {
                let before = self.sites.day(-days);
                self.tally.pruned +=
                    self.maintain(async |it| it.prune(before, false).await).await?.map_or(0, |it| it.counters);
            }
            Step::Retire(module) => {
                self.tally.retired +=
                    u64::from(self.maintain(async |it| it.retire(module.name(), false).await).await?.is_some());
            }
            Step::Draw { process, module, prefix, count, day, choice } => {
                let day = self.date(module, day);
                for _ in 0..PATIENCE {
                    match self.draw(process, module, prefix, count, day).await {
                        Ok(serials) => {
                            self.tally.served += 1;
                            return self.print(module, serials);
                        }
                        Err(error) if self.follow(&error, module, day, choice).await? => {}
                        Err(_) => break,
                    }
                }
                self.tally.refused += 1;
            }
            Step::Revisit(module) => {
                for day in self.printed[module as usize].days().into_iter().take(RECENT_DAYS) {
                    match self.draw(0, module, module.prefixes()[0], 35, Some(day)).await {
                        Ok(serials) => self.print(module, serials)?,
                        Err(error) => check_is_a_refusal(&error)?,
                    }
                }
            }
            Step::HoursPass(hours) => self.sites.pass(hours * HOUR),
            Step::Stop { process } => self.stop(process).await,
            // Java's days are known only by Java's own calendar.
            Step::Set(Module::Apply, Setting::Zone(_) | Setting::DayStartsAt(_)) if self.java_has_drawn() => {}
            Step::Set(module, setting) => self.settings[module as usize].set(setting),
            Step::Raise(module, day, above) => {
                let day = self.date(module, day);
                self.raise(module, day, self.highest(module, day) + above).await?;
            }
            Step::ChangeRule { module, reset, fiscal_year_start } => {
                self.stop_all().await;
                let new = Settings { reset, fiscal_year_start, ..self.settings[module as usize].clone() };
                let old = std::mem::replace(&mut self.settings[module as usize], new);
                if !self.change_rule(module).await? {
                    self.settings[module as usize] = old;
                }
            }
            // The manual has Java stop, and its last day pass, before a module's rules change.
            Step::Define(Module::Apply, _) if self.java_has_drawn() => {}
            Step::Define(module, wanted) => {
                let change = wanted.continue_after.into_iter().fold(wanted.rules().into(), Change::continue_after);
                self.define(module, change).await?;
            }
            Step::Rehearse(to) => {
                let file = self.export().await?;
                self.import(&file, to, 100).await?;
            }
            Step::Move(to) => {
                self.stop_all().await;
                self.unfinished = Some(self.export().await?);
                self.site = to;
                self.finish_import().await?;
            }
            Step::InterruptedMove { to, percent, called_off } => {
                self.stop_all().await;
                let file = self.export().await?;
                self.import(&file, to, percent).await?;
                if called_off {
                    self.on(to, async |command| command.call_off_imports().await).await.map_err(fatal)?;
                } else {
                    (self.site, self.unfinished) = (to, Some(file));
                }
            }
            Step::SwitchLedger if !matches!(self.site, Site::Sqlite(_)) => self.switch_ledger().await?,
            Step::Flush if self.sites.place(self.site).has_ledger && !self.java_has_drawn() => {
                self.sites.flush(self.site)
            }
            Step::JavaDraws(count) if matches!(self.java, Java::Running { .. }) => {
                let Some(last) = self.sites.java_draws(self.site, Module::Apply.name(), count) else { return Ok(()) };
                self.java = Java::Running { has_drawn: true };
                let (today, printed) = (self.sites.day(0), &mut self.printed[Module::Apply as usize]);
                for number in last - count + 1..=last {
                    printed.add(format!("GJJ_{}{number:08}", today.strftime("%Y%m%d")), today, number)?;
                }
            }
            Step::BackUp | Step::SwitchLedger | Step::Flush | Step::JavaDraws(_) => {}
        }
        Ok(())
    }

    /// No margin makes up for a lost change of rules, or for a first draw for a day to come. The manual says so.
    fn leaves_the_backup_good(&self, step: Step) -> bool {
        let is_ahead = |module, day| self.date(module, day) > Some(self.sites.day(-1));
        match step {
            Step::Draw { module, day, .. } => !is_ahead(module, day),
            Step::Revisit(module) => !is_ahead(module, Day::Shown(0)),
            Step::HoursPass(_) | Step::Stop { .. } | Step::Restore | Step::Flush | Step::Prune(_) => true,
            _ => false,
        }
    }

    async fn restore(&mut self) -> Outcome {
        let Some(backup) = self.backup.take() else { return Ok(()) };
        backup.restore();
        let margin = Module::ALL.map(|module| self.highest(module, None)).into_iter().max().unwrap_or(0) + 1;
        self.on(self.site, async |command| command.fence().await).await.map_err(fatal)?;
        self.sites.pass(5);
        self.on(self.site, async |command| command.resume(margin, false).await).await.map_err(fatal)?;
        self.tally.restored += 1;
        Ok(())
    }

    /// Runs a command that waits for the processes to hear of it. `None` if it is refused.
    async fn maintain<T>(&mut self, command: impl AsyncFnOnce(&Sequence) -> Result<T>) -> Outcome<Option<T>> {
        let clock = self.sites.clock.clone();
        let done = self.on(self.site, async |sequence| as_time_passes(&clock, command(sequence)).await).await;
        self.sites.catch_up();
        done.map(Some).or_else(|refusal| check_is_a_refusal(&refusal).map(|()| None))
    }

    fn print(&mut self, module: Module, serials: Vec<(String, Date, i64)>) -> Outcome {
        serials.into_iter().try_for_each(|(text, day, number)| self.printed[module as usize].add(text, day, number))
    }

    fn date(&self, module: Module, day: Day) -> Option<Date> {
        match day {
            Day::Now => None,
            Day::FromToday(days) => Some(self.sites.day(days)),
            Day::Shown(back) => self.printed[module as usize].days().into_iter().cycle().nth(back),
        }
    }

    pub fn highest(&self, module: Module, day: Option<Date>) -> i64 {
        // A defined module's past periods may be those of an earlier version.
        let day = day.filter(|_| !self.is_defined[module as usize]);
        self.printed[module as usize].highest(&self.settings[module as usize], day)
    }

    /// The manual asks for a new namespace after trials beside Java.
    fn stop_java(&mut self) {
        if let Java::Running { has_drawn } = self.java {
            self.sites.place(self.site).namespace += 1;
            self.java = Java::Stopped { has_drawn };
        }
    }

    fn java_has_drawn(&self) -> bool {
        matches!(self.java, Java::Running { has_drawn: true } | Java::Stopped { has_drawn: true })
    }

    fn context(&mut self, loader: impl FnOnce(&mut Sites<'_>) -> sequence_config::Loader) -> Result<Context> {
        let context = loader(&mut self.sites).context()?.with_clock(self.sites.clock.clock());
        let configured = Module::ALL.into_iter().filter(|module| *module != Module::Order);
        let context = context.with_runtime(tokio::runtime::Handle::current());
        Ok(configured
            .fold(context, |all, module| all.with_module(module.name(), self.settings[module as usize].rules())))
    }

    /// Runs one command, in a process of its own.
    async fn on<T>(&mut self, site: Site, command: impl AsyncFnOnce(&Sequence) -> Result<T>) -> Result<T> {
        let sequence = self.context(|sites| sites.loader(site))?.open().await?;
        let answer = command(&sequence).await;
        sequence.shutdown().await.and(answer)
    }

    async fn on_series<T>(&mut self, module: Module, call: impl AsyncFnOnce(Series) -> Result<T>) -> Result<T> {
        let rules = self.settings[module as usize].rules();
        self.on(self.site, async |sequence| call(sequence.series(module.name(), &rules)?).await).await
    }

    async fn stop(&mut self, process: usize) {
        if let Some(process) = self.processes[process].take() {
            process.sequence.shutdown().await.unwrap();
        }
    }

    pub async fn stop_all(&mut self) {
        for process in 0..PROCESSES {
            self.stop(process).await;
        }
    }

    /// Each serial, with the day that it shows and its number.
    async fn draw(
        &mut self,
        process: usize,
        module: Module,
        prefix: &str,
        count: usize,
        day: Option<Date>,
    ) -> Result<Vec<(String, Date, i64)>> {
        if self.processes[process].is_none() {
            let site = self.site;
            let sequence = self.context(|sites| sites.loader(site))?.open().await?;
            self.processes[process] = Some(Process { sequence, settings: self.settings.clone() });
        }
        let Process { sequence, settings } = self.processes[process].as_ref().unwrap();
        let (name, series) = (module.name(), sequence.series(module.name(), &settings[module as usize].rules())?);
        let is_series = module == Module::Order && !self.is_defined[module as usize];
        let serials = match (is_series, day) {
            (true, None) => series.generate_many(prefix, count).await?,
            (true, Some(day)) => series.generate_many_on(prefix, day, count).await?,
            (_, None) => sequence.generate_many(name, prefix, count).await?,
            (_, Some(day)) => sequence.generate_many_on(name, prefix, day, count).await?,
        };
        let first = if is_series { series.parse(&serials[0]) } else { sequence.parse(name, &serials[0]) }.unwrap();
        let shown = day.or(first.date).unwrap_or(self.sites.day(0));
        Ok(serials.into_iter().zip(first.number..).map(|(text, number)| (text, shown, number)).collect())
    }

    /// Whether it succeeded.
    pub async fn raise(&mut self, module: Module, day: Option<Date>, number: i64) -> Outcome<bool> {
        let target = day.into_iter().fold(Target::serial(module.name()), Target::on);
        let raised = match self.is_defined[module as usize] {
            true => self.on(self.site, async |command| command.raise(target, number).await).await,
            false => self.on_series(module, async |series| series.raise(day, number).await).await,
        };
        raised.as_ref().err().map_or(Ok(()), check_is_a_refusal)?;
        Ok(raised.is_ok())
    }

    /// Whether it succeeded. A series' first definition gives its rules, since the command does not know them.
    pub async fn define(&mut self, module: Module, change: Change) -> Outcome<bool> {
        self.backup = None;
        let is_series = module == Module::Order && !self.is_defined[module as usize];
        let change = if is_series { self.settings[module as usize].rules().into() } else { change };
        let defined = self.on(self.site, async |command| command.define(module.name(), change).await).await;
        defined.as_ref().err().map_or(Ok(()), check_is_a_refusal)?;
        self.is_defined[module as usize] |= defined.is_ok();
        self.tally.defined += u64::from(defined.is_ok());
        Ok(defined.is_ok())
    }

    /// Whether it succeeded. It gives 0, unless the error asks for more or Java has counted.
    async fn change_rule(&mut self, module: Module) -> Outcome<bool> {
        let highest = self.highest(module, None).max(1);
        let mut number = if module == Module::Apply && self.java_has_drawn() { highest } else { 0 };
        for _ in 0..PATIENCE {
            match self.on_series(module, async |series| series.change_rule(number).await).await {
                Ok(_) => return Ok(true),
                Err(error) if error.to_string().contains("the highest number that it has issued in any period") => {
                    number = highest;
                }
                Err(error) if self.follow(&error, module, None, 0).await? => {}
                Err(_) => break,
            }
        }
        Ok(false)
    }

    async fn export(&mut self) -> Outcome<File> {
        self.finish_import().await?;
        self.on(self.site, File::export).await.map_err(fatal)
    }

    /// Answers the refusals of single lines.
    async fn import(&mut self, file: &File, to: Site, percent: usize) -> Outcome<Vec<Error>> {
        self.tally.imports += 1;
        self.on(to, async |command| file.import(command, percent).await).await.map_err(fatal)
    }

    /// A store that refuses lines of the file is sometimes given up for an empty namespace, and sometimes used as it is.
    pub async fn finish_import(&mut self) -> Outcome {
        let Some(file) = self.unfinished.take() else { return Ok(()) };
        self.stop_all().await;
        if !self.import(&file, self.site, 100).await?.is_empty() && self.sites.day(0).day() % 2 == 0 {
            self.sites.place(self.site).namespace += 1;
            self.import(&file, self.site, 100).await?;
        }
        Ok(())
    }

    /// The ledger that was let go last is tried first.
    async fn switch_ledger(&mut self) -> Outcome {
        self.stop_all().await;
        let site = self.site;
        for _ in 0..PATIENCE {
            match self.try_switching_ledger(site).await {
                Err(error) if error.to_string().contains("a new, empty ledger") => self.sites.place(site).ledger += 1,
                Err(error) if error.to_string().contains("run the same `import` again") => self.finish_import().await?,
                switched => return switched.map_err(fatal),
            }
        }
        Err("the ledger could not be switched".to_owned())
    }

    async fn try_switching_ledger(&mut self, site: Site) -> Result<()> {
        let had_ledger = self.sites.place(site).has_ledger;
        let mut loader = self.sites.loader(site).set("sequence.redis.ledger", "sqlite");
        if had_ledger {
            let id = self.context(|_| loader.clone())?.init().await?;
            loader = loader.set("sequence.redis.release_ledger", id);
        }
        self.context(|_| loader)?.open().await?.shutdown().await?;
        self.sites.place(site).has_ledger = !had_ledger;
        Ok(())
    }
}

pub fn fatal(error: Error) -> String {
    format!("no call should fail so: {error:?}")
}
