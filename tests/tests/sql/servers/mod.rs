//! What every store on a database server must do. Each kind of server runs these with `shared_tests!`.

pub mod faults;
pub mod load;
mod server;
pub mod unconfirmed;

pub use self::server::{Server, until_sql};

macro_rules! shared_tests {
    ($server:ty) => {
        $crate::servers::shared_tests!($server:
            load::passes_the_suite,
            load::calls_that_wait_together_share_a_request_and_idle_connections_close,
            load::a_raise_is_not_starved_by_draws_and_keeps_a_record_that_stands_higher,
            load::unusual_counters_spoil_no_batch,
            load::one_counter_may_appear_twice_in_a_batch,
            load::a_locked_row_holds_up_only_its_own_counter,
            load::a_lock_that_outlasts_the_timeout_is_named_and_consumes_nothing,
            faults::a_pinned_open_creates_nothing,
            faults::kills_of_the_server_or_its_clients_repeat_nothing,
            faults::a_dead_or_silent_server_is_unavailable_in_time_and_then_works_again,
            faults::a_silent_connection_or_first_host_costs_no_error,
            faults::a_lost_reply_is_a_gap_for_a_draw_and_an_error_for_a_swap,
        );
    };
    ($server:ty: $($file:ident::$test:ident,)+) => {$(
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        async fn $test() {
            $crate::servers::$file::$test(<$server as $crate::servers::Server>::start()).await;
        }
    )+};
}
pub(crate) use shared_tests;
