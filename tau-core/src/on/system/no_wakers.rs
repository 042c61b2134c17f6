//! Stands in for `wakers` where awaits are not recorded.

pub trait Observer {
    fn on_clone();
}

pub fn observe<O: Observer>(_: &std::task::Waker) {
    let _ = O::on_clone;
}
