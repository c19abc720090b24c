//! `sequence.store_id`. An empty store looks like a first deployment, and another database looks
//! like an empty store. Only a process that knows the right id can tell.

use crate::store::{Identity, Marks, check_forwarding};
use crate::{Context, OnRestore, Result, Store};

impl Identity {
    /// The identity of a store that is about to be used. With `sequence.store_id` it is checked and
    /// nothing is written. Without, a store that has none is given one.
    ///
    /// # Errors
    ///
    /// Those of [`read`](Self::read) and [`check_pin`](Self::check_pin), and
    /// [`Config`](crate::ErrorKind::Config) for a wrapper that hides methods which the store within needs.
    pub async fn open(store: &(impl Store + ?Sized), context: &Context) -> Result<Identity> {
        let (found, ()) = tokio::try_join!(Identity::read(store), check_forwarding(store))?;
        if let Some(pin) = context.store_id() {
            Identity::check_pin(pin, found.map(|found| found.id))?;
        }
        match found {
            Some(found) => Ok(found),
            None => Identity::of(store, context.clock()).await,
        }
    }

    /// The identity for someone to pin. It is confirmed, and its store lacks nothing that an import was to bring.
    pub(crate) async fn init(store: &dyn Store, context: &Context) -> Result<Identity> {
        Identity::open(store, context).await?.check_no_import()?;
        let identity = Identity::of(store, context.clock()).await?;
        match Marks::read(store).await {
            Ok(marks) => Identity::record_marks(store, &marks).await?,
            Err(error) if context.on_restore == OnRestore::Refuse || error.is_temporary() => return Err(error),
            Err(_) => {}
        }
        Ok(identity)
    }
}
