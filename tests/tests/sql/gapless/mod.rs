//! Gapless serials, through every driver.

mod concurrent;
mod crowd;
mod defined;
mod drivers;
mod journal;
mod mysql;
mod postgres;
mod rules;
mod site;
mod sqlite;
mod store;

macro_rules! tests {
    ($driver:ident: $($file:ident::$test:ident),+ $(,)?) => {$(
        #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
        async fn $test() {
            super::$file::$test(&super::site::Site::new(super::drivers::Driver::$driver)).await;
        }
    )+};
}

macro_rules! every_driver {
    ($driver:ident) => {
        tests!($driver:
            crowd::committed_numbers_are_1_to_n_in_each_period,
            defined::a_change_of_definition_is_followed_at_once_and_with_no_gap,
            defined::how_far_a_definition_has_got_is_committed_with_its_numbers,
            journal::a_request_id_commits_with_the_callers_transaction,
            rules::a_rollback_gives_the_number_back,
            rules::formats_and_periods_print_as_the_store_does,
            rules::max_is_the_last_number_and_a_refused_batch_takes_none,
            rules::bad_input_is_refused_and_names_stay_apart,
            rules::a_second_spelling_is_refused,
            rules::another_rule_is_refused_until_it_is_changed,
            rules::a_future_date_is_remembered_for_a_later_rule,
            store::a_module_becomes_gapless_without_a_jump,
            store::a_past_period_needs_raise,
            store::a_series_that_is_gapless_only_in_code_refuses_a_caller_without_its_rules,
            store::after_a_fence_each_counter_waits_for_a_raise,
            store::a_pruned_period_and_a_retired_module_never_draw_again,
            store::an_unfinished_import_is_refused,
            store::the_pin_refuses_any_other_store,
            store::tables_may_come_from_a_migration,
        );
    };
}

macro_rules! on_a_server {
    ($module:ident, $driver:ident) => {
        mod $module {
            every_driver!($driver);
            tests!($driver:
                journal::a_transaction_that_loses_a_race_gives_its_number_back,
                concurrent::waiters_share_a_first_number_that_is_rolled_back,
                concurrent::a_call_dropped_at_any_point_costs_no_number_and_no_connection,
                concurrent::a_deadlock_is_the_drivers_own_error,
                concurrent::an_old_snapshot_opens_no_period_under_an_old_rule,
                concurrent::a_change_of_rule_waits_for_a_period_that_is_being_opened,
            );
        }
    };
}

on_a_server!(sqlx08_postgres, Sqlx08Postgres);
on_a_server!(sqlx09_postgres, Sqlx09Postgres);
on_a_server!(sqlx08_mysql, Sqlx08Mysql);
on_a_server!(sqlx09_mysql, Sqlx09Mysql);

mod with_rusqlite {
    every_driver!(Rusqlite);
}

macro_rules! with_a_journal {
    ($module:ident, $driver:ident) => {
        mod $module {
            tests!($driver:
                journal::a_request_gets_the_same_answer_after_midnight_and_a_change_of_format,
                journal::ids_are_compared_byte_for_byte_and_bad_ones_take_no_number,
                journal::a_crowd_on_a_gapless_module_gets_1_to_n,
                journal::history_accounts_for_every_number_on_pages_of_any_size,
                journal::explain_reads_earlier_formats_and_tries_each_module,
                journal::the_account_holds_through_a_change_of_start,
                journal::a_void_takes_no_number_that_may_yet_be_handed_out,
                journal::prune_and_retire_delete_entries_and_enter_themselves,
                journal::a_counter_that_has_gone_back_is_refused,
                journal::a_pinned_store_needs_init_and_a_newer_table_is_refused,
            );
        }
    };
}

with_a_journal!(journal_on_postgres, Sqlx08Postgres);
with_a_journal!(journal_on_mysql, Sqlx08Mysql);
with_a_journal!(journal_on_sqlite, Rusqlite);
