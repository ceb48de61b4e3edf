pub struct Theme;
impl Theme {
    pub fn choose(_: Option<&str>, _: bool) -> anyhow::Result<Self> {
        Ok(Theme)
    }
}
pub struct Settings {
    pub logs: Vec<std::path::PathBuf>,
    pub given: std::sync::Arc<crate::given::Given>,
    pub theme: Theme,
    pub filter: String,
}
pub fn run(_: Settings) -> anyhow::Result<()> {
    Ok(())
}
