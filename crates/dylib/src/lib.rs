//! The warpbook library as one shared object.
//!
//! Linked statically, every notebook cell would hold its own copy of polars' statics, and a frame
//! made in one cell could not be searched by column name in another.

pub use warpbook::*;

/// Flushes what a cell printed without a final newline. The kernel calls this after every cell,
/// because the buffer lives in the shared `std` and not in the kernel's own.
#[doc(hidden)]
#[unsafe(no_mangle)]
pub extern "C" fn warpbook_flush() {
    let _ = std::io::Write::flush(&mut std::io::stdout());
}

/// What the kernel's rewriting of a cell refers to.
#[doc(hidden)]
pub mod __cell {
    use std::{any::Any, cell::RefCell, collections::HashMap};

    /// Shows a last expression that has no `evcxr_display` of its own.
    pub trait Plain: std::fmt::Debug {
        fn evcxr_display(&self) {
            println!("EVCXR_BEGIN_CONTENT text/plain\n{self:?}\nEVCXR_END_CONTENT");
        }
    }

    impl<T: std::fmt::Debug + ?Sized> Plain for T {}

    thread_local! {
        static COPIES: RefCell<HashMap<&'static str, Box<dyn Any>>> = RefCell::default();
    }

    pub struct Variable<'a, T>(pub &'a T);

    pub trait Cloneable {
        fn back_up(&self, name: &'static str);
    }

    impl<T: Clone + 'static> Cloneable for Variable<'_, T> {
        fn back_up(&self, name: &'static str) {
            let copy = Box::new(self.0.clone());
            COPIES.with_borrow_mut(|copies| copies.insert(name, copy));
        }
    }

    /// Method lookup reaches this, one reference further out, only when `T` is not `Clone`.
    pub trait NotCloneable {
        fn back_up(&self, _name: &'static str) {}
    }

    impl<T> NotCloneable for &Variable<'_, T> {}

    pub fn clear() {
        COPIES.take();
    }

    pub fn restore<T: 'static>(name: &str) -> Result<T, &'static str> {
        let copy = COPIES.with_borrow_mut(|copies| copies.remove(name));
        copy.and_then(|copy| copy.downcast().ok()).map(|copy| *copy).ok_or("no copy was kept")
    }
}
