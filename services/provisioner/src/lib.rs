//! Creates proxies and looks after their devices.
