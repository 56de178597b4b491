//! A device's context: the one way to enter it, and what has gone wrong in it.

use super::caller;
use super::properties::Device;
use crate::driver::{self, Current, Status};
use crate::error::{Error, Result};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

/// `CU_LIMIT_STACK_SIZE`.
const STACK_SIZE: i32 = 0;

/// Counts the times that memory has been pinned again after a reset, which graphs of every device
/// may name.
static PINNED_AGAIN: AtomicU64 = AtomicU64::new(0);
/// The [`Sharing`] values of all devices.
static SHARED_ANYWHERE: AtomicUsize = AtomicUsize::new(0);

/// Every object belongs to one context. When another library resets the device, the objects are
/// left with the old context, which refuses to be entered, and new ones get a new context.
pub struct Context {
    pub device: &'static Device,
    pub driver: driver::Context,
    /// The other contexts whose work has ever been able to touch this one's memory.
    pub accessors: ContextSet,
    /// The other contexts whose memory this one's kernels can reach at present.
    pub peers: ContextSet,
    /// Whether this context's kernels have ever been let into another's memory.
    has_peers: AtomicBool,
    may_print: AtomicBool,
    fault: OnceLock<Fault>,
    shared: AtomicUsize,
    /// Counts the limits and cache configurations that the program has set.
    settings_changed: AtomicU64,
}

/// Why a context can run nothing more.
struct Fault {
    status: Status,
    description: String,
}

/// Shows that the thread has entered a context, and may call the driver there.
pub struct Entered {
    pub context: &'static Context,
    current: Current,
}

/// What a graph keeps from the time of its instantiation, where a plain launch takes the present.
#[derive(Clone, Copy, PartialEq)]
pub struct LaunchSettings {
    stack_bytes: usize,
    cache_config: i32,
    changes: u64,
}

/// Exists while another library has an address or a stream of the context.
pub struct Sharing(&'static Context);

impl Context {
    pub fn retain(device: &'static Device) -> Result<&'static Self> {
        Ok(Box::leak(Box::new(Self {
            device,
            driver: driver::Context::retain(device.driver)?,
            accessors: ContextSet::default(),
            peers: ContextSet::default(),
            has_peers: AtomicBool::new(false),
            may_print: AtomicBool::new(false),
            fault: OnceLock::new(),
            shared: AtomicUsize::new(0),
            settings_changed: AtomicU64::new(0),
        })))
    }

    /// Runs `body` with the context current, unless it has faulted or a callback is calling.
    /// An error leaves with the name of the operation and of any earlier fault.
    #[inline(always)]
    pub fn enter<T>(
        &'static self,
        operation: &'static str,
        body: impl FnOnce(&Entered) -> Result<T>,
    ) -> Result<T> {
        self.enter_despite_fault(
            operation,
            #[inline(always)]
            |entered| self.require_healthy().and_then(|()| body(entered)),
        )
    }

    /// As [`enter`](Self::enter), for an operation that a graph cannot record.
    pub fn enter_outside_recording<T>(
        &'static self,
        operation: &'static str,
        body: impl FnOnce(&Entered) -> Result<T>,
    ) -> Result<T> {
        caller::require_ordinary(operation)?;
        self.enter(operation, body)
    }

    /// As [`enter`](Self::enter), for a release, which has to go ahead after a fault.
    #[inline(always)]
    pub fn enter_despite_fault<T>(
        &'static self,
        operation: &'static str,
        body: impl FnOnce(&Entered) -> Result<T>,
    ) -> Result<T> {
        caller::require_outside_callback(operation)?;
        let outcome = match self.driver.make_current() {
            Ok(current) => body(&Entered {
                context: self,
                current,
            }),
            Err(Status::CONTEXT_IS_DESTROYED) => Err(self.reset_error()),
            Err(status) => Err(status.into()),
        };
        outcome.map_err(|error| self.explain(operation, error))
    }

    /// Runs a release, which has nothing left to do once the device has been reset.
    pub fn release(
        &'static self,
        operation: &'static str,
        body: impl FnOnce(&Entered) -> Result<()>,
    ) -> Result<()> {
        match self.enter_despite_fault(operation, body) {
            Err(error) if error.is(Status::CONTEXT_IS_DESTROYED) => Ok(()),
            outcome => outcome,
        }
    }

    /// Refuses an object of this context if the device has been reset since it was made.
    pub fn require_not_reset(&self) -> Result<()> {
        if self.driver.is_destroyed() {
            Err(self.reset_error())
        } else {
            Ok(())
        }
    }

    #[cold]
    fn reset_error(&self) -> Error {
        let detail = format!(
            "another library has reset device {}, which destroyed everything that was made before; \
             make the buffer, module, stream or event again",
            self.device.id
        );
        Error::cuda(Status::CONTEXT_IS_DESTROYED, detail)
    }

    /// Names the operation in an error of this context, and remembers or cites the first fault.
    #[cold]
    pub fn explain(&self, operation: &'static str, error: Error) -> Error {
        let Error::Cuda(mut failure) = error else {
            return error;
        };
        if failure.operation.is_some() || failure.status == Status::CONTEXT_IS_DESTROYED {
            return Error::Cuda(failure).during(operation);
        }
        failure.operation = Some(operation);
        let (id, status) = (self.device.id, failure.status);
        let first_fault = || Fault {
            status,
            description: format!("its first fault, {status}, seen by {operation}"),
        };
        let detail = if failure.fatal && self.fault.set(first_fault()).is_ok() {
            format!("earlier work on device {id} faulted, and this process cannot use it again")
        } else if let Some(fault) = self.fault.get() {
            failure.fatal = true;
            format!("device {id} is unusable since {}", fault.description)
        } else {
            String::new()
        };
        Error::Cuda(failure).because(detail)
    }

    /// Ends the use of the context, as a kernel's fault does, because the driver has refused work
    /// whose call had already returned. Later work would see results that were never made.
    pub fn lose_work(&self, status: Status, work: &str) {
        self.fault.get_or_init(|| Fault {
            status,
            description: if status.is_fatal() {
                format!("its first fault, {status}, seen when submitting {work}")
            } else {
                format!("the driver refused {work}, which had been queued, with {status}")
            },
        });
    }

    /// Fails as the driver does after a fault.
    #[inline(always)]
    pub fn require_healthy(&self) -> Result<()> {
        self.fault
            .get()
            .map_or(Ok(()), |fault| Err(fault.status.into()))
    }

    /// Whether work can still run in it.
    pub fn is_usable(&self) -> bool {
        self.fault.get().is_none() && !self.driver.is_destroyed()
    }

    /// Whether a module whose kernels may call `printf` has ever been loaded.
    pub fn may_print(&self) -> bool {
        self.may_print.load(SeqCst)
    }

    pub fn note_may_print(&self) {
        self.may_print.store(true, SeqCst);
    }

    pub fn share(&'static self) -> Sharing {
        self.shared.fetch_add(1, SeqCst);
        SHARED_ANYWHERE.fetch_add(1, SeqCst);
        Sharing(self)
    }

    /// Whether another library may have a stream of this context, or memory that its work uses.
    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        SHARED_ANYWHERE.load(SeqCst) > 0
            && (self.shared.load(SeqCst) > 0 || self.has_peers.load(SeqCst))
    }

    /// Whether its work has ever been able to touch another device's memory, or the reverse.
    pub fn involves_other_devices(&self) -> bool {
        self.has_peers.load(SeqCst) || !self.accessors.members().is_empty()
    }

    /// Notes that this context's kernels may reach the memory of `peer` from now on.
    pub fn add_peer(&'static self, peer: &Self) {
        self.has_peers.store(true, SeqCst);
        peer.accessors.insert(self);
    }
}

impl Entered {
    /// The stack that each thread has, which the driver enlarges for a kernel that needs more.
    pub fn stack_bytes(&self) -> Result<usize> {
        Ok(self.limit(STACK_SIZE)?)
    }

    /// Enlarges the stack to `bytes`, if it is smaller.
    pub fn require_stack(&self, bytes: usize) -> Result<()> {
        if self.stack_bytes()? < bytes {
            self.set_limit(STACK_SIZE, bytes)?;
        }
        Ok(())
    }

    /// Sets a `CUlimit`, which makes the context's graphs stale.
    pub fn change_limit(&self, limit: i32, value: usize) -> Result<(), Status> {
        self.context.settings_changed.fetch_add(1, SeqCst);
        self.set_limit(limit, value)
    }

    pub fn change_cache_config(&self, config: i32) -> Result<(), Status> {
        let is_new = self.cache_config()? != config;
        self.context
            .settings_changed
            .fetch_add(u64::from(is_new), SeqCst);
        self.set_cache_config(config)
    }

    fn own_changes(&self) -> u64 {
        PINNED_AGAIN.load(SeqCst) + self.context.settings_changed.load(SeqCst)
    }

    /// Asks the driver each time, because another library may have changed them.
    pub fn launch_settings(&self) -> Result<LaunchSettings> {
        Ok(LaunchSettings {
            changes: self.own_changes(),
            stack_bytes: self.stack_bytes()?,
            cache_config: self.cache_config()?,
        })
    }
}

impl Deref for Entered {
    type Target = Current;

    #[inline(always)]
    fn deref(&self) -> &Current {
        &self.current
    }
}

impl LaunchSettings {
    /// Whether they include every change that was made through this library.
    pub fn has_own_changes(&self, entered: &Entered) -> bool {
        self.changes == entered.own_changes()
    }

    /// Makes every graph that exists stale.
    pub fn note_pinned_again() {
        PINNED_AGAIN.fetch_add(1, SeqCst);
    }
}

impl Drop for Sharing {
    fn drop(&mut self) {
        self.0.shared.fetch_sub(1, SeqCst);
        SHARED_ANYWHERE.fetch_sub(1, SeqCst);
    }
}

#[derive(Default)]
pub struct ContextSet(Mutex<SmallVec<[&'static Context; 2]>>);

impl ContextSet {
    pub fn insert(&self, context: &'static Context) {
        let mut members = self.0.lock();
        if !members.iter().any(|&member| std::ptr::eq(member, context)) {
            members.push(context);
        }
    }

    pub fn remove(&self, context: &Context) {
        self.0
            .lock()
            .retain(|member| !std::ptr::eq(*member, context));
    }

    pub fn contains(&self, context: &Context) -> bool {
        self.0
            .lock()
            .iter()
            .any(|&member| std::ptr::eq(member, context))
    }

    pub fn members(&self) -> SmallVec<[&'static Context; 2]> {
        self.0.lock().clone()
    }
}
