//! Insn attributes: their definitions, and the formulas that patterns give them.

use insnfuzz_rtl::{Code, Mode};

use crate::constants::integer;
use crate::iterators::{Binding, IteratorKind};
use crate::limits;
use crate::predicate::Cxx;
use crate::source::{Checked, Span};
use crate::syntax::{Form, Head, Keyword};

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: String,
    pub span: Span,
    /// Empty for a numeric attribute.
    pub values: Vec<String>,
    /// The `define_enum` that a `define_enum_attr` takes its values from.
    pub enum_name: Option<String>,
    /// A constant attribute depends on the flags alone.
    pub constant: bool,
    pub default: Formula,
}

/// The value of an attribute, or a test inside one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Formula {
    Int(i64),
    /// One of the attribute's named values.
    Name(String),
    /// `*`: the attribute's default.
    Default,
    /// `symbol_ref`
    Cxx(Cxx),
    /// `match_test`
    Test(Cxx),
    /// `attr`
    Attribute(String),
    /// `eq_attr`: the attribute has one of these values.
    Is {
        attribute: String,
        values: Vec<String>,
    },
    /// `eq_attr "alternative"`, as a mask.
    Alternatives(u64),
    /// `match_operand`; without a predicate it tests the mode.
    Operand {
        number: u8,
        mode: Mode,
        predicate: String,
    },
    /// `match_dup`: the address of the label in that operand.
    AddressOf(u8),
    /// `pc`: the address of this insn.
    Address,
    /// `attr_flag`, which only delay slots use.
    Flag(String),
    PerAlternative(Vec<Formula>),
    /// `cond` and `if_then_else`: tests with their values, and the value if none passes.
    Cond(Vec<(Formula, Formula)>, Box<Formula>),
    /// Arithmetic, comparison or logic.
    Apply(Code, Vec<Formula>),
}

/// Which insns a `define_insn_reservation` is for.
#[derive(Clone, Debug)]
pub struct Reservation {
    pub name: String,
    pub span: Span,
    pub test: Formula,
}

impl Reservation {
    pub(crate) fn new(form: &Form, binding: &Binding) -> Checked<Self> {
        let name = binding.text(form.text(0))?.into_owned();
        Ok(Self { name, span: form.span, test: Formula::new(form.form(2), binding)? })
    }
}

fn split_list(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|element| !element.is_empty())
}

impl Attribute {
    pub(crate) fn new(form: &Form, binding: &Binding) -> Checked<Self> {
        let list = binding.text(form.text(1))?;
        let enum_name = (form.keyword() == Some(Keyword::EnumAttr)).then(|| list.to_string());
        let values = match &enum_name {
            Some(name) => match binding.scope.constants.enumerators(name) {
                Some(enumerators) => enumerators.iter().map(|enumerator| enumerator.name.clone()).collect(),
                None => return form.span.refuse(format!("there is no define_enum `{name}` above this")),
            },
            None => split_list(&list).map(str::to_owned).collect(),
        };
        let constant = form.form(2).is_code(Code::CONST);
        let default = Formula::new(if constant { form.form(2).form(0) } else { form.form(2) }, binding)?;
        Ok(Self {
            name: binding.text(form.text(0))?.into_owned(),
            span: form.span,
            values,
            enum_name,
            constant,
            default,
        })
    }

    /// Every subst is also an attribute, through which a pattern can ask for it.
    pub(crate) fn for_subst(name: &str, span: Span) -> Self {
        let (values, default) = (vec!["no".into(), "yes".into()], Formula::Name("no".into()));
        Self { name: name.into(), span, values, enum_name: None, constant: false, default }
    }
}

/// The string that names the attribute in a `set_attr`, `set_attr_alternative` or `(set (attr ...) ...)`.
pub(crate) fn setting_name<'a>(setting: &'a Form, binding: &Binding) -> Checked<std::borrow::Cow<'a, str>> {
    match setting.keyword() {
        Some(Keyword::SetAttr | Keyword::SetAttrAlternative) => binding.text(setting.text(0)),
        _ if setting.is_code(Code::SET) && setting.form(0).keyword() == Some(Keyword::Attr) => {
            binding.text(setting.form(0).text(0))
        }
        _ => setting.span.refuse("expected set_attr, set_attr_alternative or (set (attr ...) ...)"),
    }
}

/// What the last of `settings` that names `attribute` gives it.
pub(crate) fn find_setting(
    settings: &[Form],
    attribute: &str,
    binding: &Binding,
) -> Checked<Option<Formula>> {
    for setting in settings.iter().rev() {
        if setting_name(setting, binding)? == attribute {
            return Formula::of_setting(setting, binding).map(Some);
        }
    }
    Ok(None)
}

impl Formula {
    pub(crate) fn of_setting(setting: &Form, binding: &Binding) -> Checked<Self> {
        match setting.keyword() {
            Some(Keyword::SetAttr) => Ok(Self::of_list(&binding.text(setting.text(1))?)),
            Some(Keyword::SetAttrAlternative) => {
                Ok(Self::PerAlternative(Self::each(setting.vector(1), binding)?))
            }
            _ => Self::new(setting.form(1), binding),
        }
    }

    /// One value for all alternatives, or one for each.
    pub(crate) fn of_list(list: &str) -> Self {
        if list.contains(',') {
            Self::PerAlternative(split_list(list).map(Self::of_word).collect())
        } else {
            Self::of_word(list)
        }
    }

    fn of_word(word: &str) -> Self {
        match (word.trim(), integer(word)) {
            ("*", _) => Self::Default,
            // A named value can look like a number; only the attribute's definition tells.
            (word, Some(number)) if number.to_string() == word => Self::Int(number),
            (word, _) => Self::Name(word.to_owned()),
        }
    }

    fn each<'a>(forms: impl IntoIterator<Item = &'a Form>, binding: &Binding) -> Checked<Vec<Self>> {
        forms.into_iter().map(|form| Self::new(form, binding)).collect()
    }

    fn new(form: &Form, binding: &Binding) -> Checked<Self> {
        let text = |index| Ok(binding.text(form.text(index))?.into_owned());
        Ok(match &form.head {
            Head::Keyword(Keyword::MatchTest) => Self::Test(Cxx::new(form.text(0), binding)?),
            Head::Keyword(Keyword::Attr) => Self::Attribute(text(0)?),
            Head::Keyword(Keyword::AttrFlag) => Self::Flag(text(0)?),
            Head::Keyword(Keyword::EqAttr) => Self::eq_attr(text(0)?, &text(1)?, form.span)?,
            Head::Keyword(Keyword::MatchDup) => Self::AddressOf(binding.operand_number(form)?),
            Head::Keyword(Keyword::MatchOperand) => Self::Operand {
                number: binding.operand_number(form)?,
                mode: binding.mode(form)?,
                predicate: text(1)?,
            },
            Head::Keyword(Keyword::Cond) => {
                let (pairs, []) = form.vector(0).as_chunks() else {
                    return form.span.refuse("each test of a cond needs a value");
                };
                let pair =
                    |[test, value]: &[Form; 2]| Ok((Self::new(test, binding)?, Self::new(value, binding)?));
                Self::Cond(
                    pairs.iter().map(pair).collect::<Checked<_>>()?,
                    Box::new(Self::new(form.form(1), binding)?),
                )
            }
            Head::Rtx(code) => match binding.code(code)? {
                Code::CONST_INT => Self::Int(binding.number(IteratorKind::Int, form.number(0))?),
                Code::CONST_STRING => Self::of_word(&text(0)?),
                Code::SYMBOL_REF => Self::Cxx(Cxx::new(form.text(0), binding)?),
                Code::PC => Self::Address,
                Code::IF_THEN_ELSE => {
                    let operand = |index| Self::new(form.form(index), binding);
                    Self::Cond(vec![(operand(0)?, operand(1)?)], Box::new(operand(2)?))
                }
                code => Self::Apply(code, Self::each(form.operands(), binding)?),
            },
            Head::Keyword(_) | Head::Nil => return form.span.refuse("this cannot be used in an attribute"),
        })
    }

    fn eq_attr(attribute: String, list: &str, span: Span) -> Checked<Self> {
        let negated = list.strip_prefix('!');
        let values = split_list(negated.unwrap_or(list));
        let test = if attribute == "alternative" {
            let bit = |value: &str| match value.parse::<usize>() {
                Ok(number) if number < limits::ALTERNATIVES => Ok(1u64 << number),
                _ => span.refuse(format!("`{value}` is not the number of an alternative")),
            };
            Self::Alternatives(values.map(bit).try_fold(0, |mask, bit| Ok(mask | bit?))?)
        } else {
            Self::Is { attribute, values: values.map(str::to_owned).collect() }
        };
        Ok(if negated.is_some() { Self::Apply(Code::NOT, vec![test]) } else { test })
    }
}
