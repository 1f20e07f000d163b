//! What a Tailnet's credentials need when the other operator takes over.

use tailspan_resources::OwningController;

use super::procedure::{Kind, Listing, Object};
use super::secrets;

/// A federated token names the account that it was issued to.
pub fn trust(identity: &str, namespace: &str, account: &str) -> String {
    format!("{identity} must also trust the subject system:serviceaccount:{namespace}:{account}.")
}

pub fn notes_forward(listing: &Listing) -> impl Iterator<Item = String> {
    listing.all(Kind::Tailnet).filter_map(|tailnet| match secrets::of_tailnet(listing, tailnet) {
        None => Some(format!(
            "The Secret of {tailnet} is missing. The operator may still have it in memory, but Tailspan cannot \
             look after that tailnet's devices until you create it."
        )),
        Some(secret) => is_federated(secret).then(|| {
            let identity = format!("Before you migrate, the federated identity of {tailnet}");
            trust(&identity, &listing.namespace, OwningController::Provisioner.name())
        }),
    })
}

pub fn notes_back(listing: &Listing, operator: Option<&Object>) -> impl Iterator<Item = String> {
    listing.all(Kind::Tailnet).filter_map(move |tailnet| {
        let secret = secrets::of_tailnet(listing, tailnet).filter(|secret| has(secret, "client_id"));
        match secret {
            Some(secret) if is_federated(secret) => {
                let account = operator.map_or(secrets::state_name(listing), Object::account);
                Some(trust(&format!("The federated identity of {tailnet}"), &listing.namespace, account))
            }
            Some(secret) if has(secret, "client_secret") => None,
            _ => Some(format!(
                "The Secret of {tailnet} has no OAuth client, and the operator can use nothing else. That tailnet's \
                 proxies keep running, but can be neither changed nor deleted."
            )),
        }
    })
}

fn is_federated(secret: &Object) -> bool {
    has(secret, "audience")
}

fn has(secret: &Object, key: &str) -> bool {
    secret.data(key).is_some_and(|value| !value.is_empty())
}
