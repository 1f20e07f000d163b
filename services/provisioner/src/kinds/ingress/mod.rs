//! Ingresses. They have no conditions, so Events say what is wrong.

mod controller;
mod on_group;
mod rules;
mod standalone;
