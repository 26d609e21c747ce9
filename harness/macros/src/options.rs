//! From the attribute's options to calls on a `racefuzz::Config`.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::{Error, LitInt, LitStr, Result, Token};

const OPTIONS: &str = "`runs`, `time`, `seed`, `strategy`, `memory_model`, `no_spurious`, \
                       `max_delay`, `early_timeouts` or `allow_leaks`";

/// An expression for the configuration that `options` ask for.
pub fn config(options: TokenStream) -> Result<TokenStream> {
    let mut config = quote!(::racefuzz::Config::new());
    let mut seen = Vec::new();
    let parser = syn::meta::parser(|option| {
        let name = option.path.to_token_stream().to_string();
        if seen.contains(&name) {
            return Err(option.error(format!("`{name}` is given twice")));
        }
        let argument = match name.as_str() {
            "runs" => runs(value(&option, "runs = 10_000")?)?,
            "seed" => value(&option, "seed = 7")?,
            "time" => time(&string(&option, r#"time = "5s""#)?)?,
            "max_delay" => time(&string(&option, r#"max_delay = "2ms""#)?)?,
            "strategy" => strategy(&string(&option, r#"strategy = "pct""#)?),
            "memory_model" => memory_model(&string(&option, r#"memory_model = "sc""#)?)?,
            "no_spurious" | "early_timeouts" | "allow_leaks" => switch(&option, &name)?,
            _ => return Err(option.error(format!("unknown option `{name}`, expected {OPTIONS}"))),
        };
        let method = &option.path;
        config.extend(quote!(.#method(#argument)));
        seen.push(name);
        Ok(())
    });
    parser.parse2(options)?;
    Ok(config)
}

/// The tokens from `=` to the next comma. The compiler checks that they are an expression.
fn value(option: &ParseNestedMeta<'_>, example: &str) -> Result<TokenStream> {
    let missing = || option.error(format!("expected a value, as in `{example}`"));
    let (input, mut value) = (option.value().map_err(|_| missing())?, TokenStream::new());
    while !input.is_empty() && !input.peek(Token![,]) {
        value.extend([input.parse::<TokenTree>()?]);
    }
    if value.is_empty() { Err(missing()) } else { Ok(value) }
}

fn string(option: &ParseNestedMeta<'_>, example: &str) -> Result<LitStr> {
    let value = value(option, example)?;
    syn::parse2(value.clone())
        .map_err(|_| Error::new_spanned(value, format!("expected a string, as in `{example}`")))
}

/// The value of an option that is on if it stands alone.
fn switch(option: &ParseNestedMeta<'_>, name: &str) -> Result<TokenStream> {
    if option.input.peek(Token![=]) {
        value(option, &format!("{name} = true"))
    } else {
        Ok(quote!(true))
    }
}

fn memory_model(name: &LitStr) -> Result<TokenStream> {
    match name.value().to_lowercase().as_str() {
        "cpp20" => Ok(quote!(::racefuzz::MemoryModel::Cpp20)),
        "sc" => Ok(quote!(::racefuzz::MemoryModel::Sc)),
        _ => Err(Error::new_spanned(name, r#"expected "cpp20" or "sc""#)),
    }
}

fn runs(count: TokenStream) -> Result<TokenStream> {
    if syn::parse2::<LitInt>(count.clone()).is_ok_and(|number| number.base10_digits() == "0") {
        return Err(Error::new_spanned(count, "a test needs at least one run"));
    }
    Ok(count)
}

fn time(text: &LitStr) -> Result<TokenStream> {
    let time = humantime::parse_duration(&text.value()).map_err(|_| {
        Error::new_spanned(text, r#"expected a duration such as "500ms", "5s" or "2m""#)
    })?;
    let (seconds, nanoseconds) = (time.as_secs(), time.subsec_nanos());
    Ok(quote!(::core::time::Duration::new(#seconds, #nanoseconds)))
}

/// The library has the list of strategies. It looks the name up in a constant, so that an unknown
/// one is an error of the build.
fn strategy(name: &LitStr) -> TokenStream {
    quote_spanned!(name.span()=> {
        const STRATEGY: ::racefuzz::Strategy = ::racefuzz::Strategy::expect_named(#name);
        STRATEGY
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_option_becomes_a_call() {
        let options = quote! {
            runs = 2 * N, time = "1500ms", seed = 7, strategy = "pct", early_timeouts,
            memory_model = "sc", no_spurious = true, max_delay = "0",
        };
        let expected = quote! {
            ::racefuzz::Config::new()
                .runs(2 * N)
                .time(::core::time::Duration::new(1u64, 500000000u32))
                .seed(7)
                .strategy({
                    const STRATEGY: ::racefuzz::Strategy = ::racefuzz::Strategy::expect_named("pct");
                    STRATEGY
                })
                .early_timeouts(true)
                .memory_model(::racefuzz::MemoryModel::Sc)
                .no_spurious(true)
                .max_delay(::core::time::Duration::new(0u64, 0u32))
        };
        assert_eq!(config(options).unwrap().to_string(), expected.to_string());
    }

    #[test]
    fn mistakes_say_what_is_expected() {
        for (options, expected) in [
            (quote!(iterations = 5), "unknown option `iterations`, expected `runs`, `time`"),
            (quote!(runs), "expected a value, as in `runs = 10_000`"),
            (quote!(runs =, seed = 1), "expected a value, as in `runs = 10_000`"),
            (quote!(runs = 0), "a test needs at least one run"),
            (quote!(seed = 1, seed = 2), "`seed` is given twice"),
            (quote!(time = 5), r#"expected a string, as in `time = "5s"`"#),
            (quote!(time = "soon"), "expected a duration such as"),
            (quote!(memory_model = "tso"), r#"expected "cpp20" or "sc""#),
            (quote!(strategy = pct), r#"expected a string, as in `strategy = "pct"`"#),
        ] {
            let message = config(options).unwrap_err().to_string();
            assert!(message.starts_with(expected), "{message}");
        }
    }
}
