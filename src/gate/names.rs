//! The names of reasons and causes, as reports print them and filters read them.

use strum::{EnumIter, EnumString, IntoStaticStr};

/// Why a value fails: the JSON Schema keyword that it breaks, or one of driftgate's own reasons.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, EnumString, IntoStaticStr, strum::Display)]
#[strum(serialize_all = "camelCase")]
pub enum Reason {
    /// The text does not parse.
    Json,
    DuplicateKey,
    UnknownTool,
    /// The subschema is `false`, under no keyword that names it better.
    FalseSchema,
    #[strum(serialize = "$ref")]
    Ref,
    AdditionalItems,
    AdditionalProperties,
    AllOf,
    AnyOf,
    Const,
    Contains,
    ContentEncoding,
    ContentMediaType,
    Dependencies,
    DependentRequired,
    DependentSchemas,
    Else,
    Enum,
    ExclusiveMaximum,
    ExclusiveMinimum,
    Format,
    Items,
    MaxContains,
    MaxItems,
    MaxLength,
    MaxProperties,
    Maximum,
    MinContains,
    MinItems,
    MinLength,
    MinProperties,
    Minimum,
    MultipleOf,
    Not,
    OneOf,
    Pattern,
    PatternProperties,
    PrefixItems,
    Properties,
    PropertyNames,
    Required,
    Then,
    Type,
    UnevaluatedItems,
    UnevaluatedProperties,
    UniqueItems,
}

impl Reason {
    pub fn word(self) -> &'static str {
        self.into()
    }
}

/// What the model did. docs/causes.md explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumIter, IntoStaticStr, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum CauseKind {
    SchemaEcho,
    Markup,
    Flattened,
    ListShape,
    Wrapper,
    WrongKey,
    Placeholder,
    Stringified,
    ScalarType,
    NearEnum,
    InventedKey,
    MissingKey,
    BadValue,
    Empty,
    Concatenated,
    Stream,
    Runaway,
    Truncated,
    AlmostJson,
    Prose,
    ToolName,
}

impl CauseKind {
    pub fn word(self) -> &'static str {
        self.into()
    }
}
