//! The codes that exports return. Zero is success.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy)]
pub enum Error {
    NullPointer = 1,
    InvalidLength = 2,
    InvalidUtf8 = 3,
    InvalidMagic = 4,
    UnsupportedVersion = 5,
    InvalidHeader = 6,
    InvalidDirectory = 7,
    MissingTensor = 8,
    ShapeMismatch = 9,
    UnsupportedDtype = 10,
    ContextExceeded = 11,
    ModelNotLoaded = 12,
}

impl Error {
    pub fn message(self) -> &'static str {
        match self {
            Self::NullPointer => "null pointer",
            Self::InvalidLength => "invalid length",
            Self::InvalidUtf8 => "invalid utf-8",
            Self::InvalidMagic => "invalid model magic",
            Self::UnsupportedVersion => "unsupported model version",
            Self::InvalidHeader => "invalid header",
            Self::InvalidDirectory => "invalid tensor directory",
            Self::MissingTensor => "missing tensor",
            Self::ShapeMismatch => "shape mismatch",
            Self::UnsupportedDtype => "unsupported dtype",
            Self::ContextExceeded => "context exceeded",
            Self::ModelNotLoaded => "model not loaded",
        }
    }
}

pub fn require(condition: bool, error: Error) -> Result<()> {
    condition.then_some(()).ok_or(error)
}
