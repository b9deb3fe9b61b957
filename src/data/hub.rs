//! Files of pretrained models, from Hugging Face.

use super::{
    download::Downloader,
    store::{PATIENCE, flag, home, shared, variable},
};
use crate::{Error, ErrorKind, Result};
use std::path::PathBuf;

const ENDPOINT: &str = "https://huggingface.co";

fn is_plain(part: &str) -> bool {
    !part.is_empty()
        && !part.starts_with('.')
        && part.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
}

/// The cached copy of `file` of the model `owner/name`, which is downloaded if need be. `None` if the
/// model has no such file. `HF_ENDPOINT` names another hub, and `HF_TOKEN` opens a gated model.
pub fn hub_file(model: &str, file: &str) -> Result<Option<PathBuf>> {
    if !model.split_once('/').is_some_and(|(owner, name)| [owner, name, file].into_iter().all(is_plain)) {
        let error = Error::invalid("this is neither a folder nor a model's name").at(model);
        return Err(error.fix("give a name such as HuggingFaceTB/SmolLM2-135M"));
    }
    let within = |cache: PathBuf| cache.join("hub").join(model).join(file);
    let path = within(home()?);
    if let Some(path) = [path.clone()].into_iter().chain(shared().map(within)).find(|path| path.is_file()) {
        return Ok(Some(path));
    }
    let remedy = "download the model elsewhere and give its folder, or set HF_TOKEN if it is gated";
    if flag("WARPBOOK_OFFLINE") || flag("HF_HUB_OFFLINE") {
        let cause = format!("its {file} is not in the cache, and the network is off");
        return Err(Error::new(ErrorKind::Unavailable, cause).at(model).fix(remedy));
    }
    let endpoint = variable("HF_ENDPOINT").unwrap_or(ENDPOINT.into());
    let url = format!("{}/{model}/resolve/main/{file}", endpoint.trim_end_matches('/'));
    let found = Downloader::new(4 * PATIENCE).stream(&url, variable("HF_TOKEN").as_deref(), &path);
    Ok(found
        .map_err(|error| if error.kind() == ErrorKind::Io { error } else { error.fix(remedy) })?
        .then_some(path))
}
