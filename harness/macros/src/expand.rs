//! From the user's function to a test that runs it under a campaign.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{
    Attribute, Error, Expr, Generics, Ident, Meta, Result, Token, Visibility, parenthesized,
};

use crate::options;

/// A function that can be a test. It is parsed only as far as its parameters.
struct Function {
    attrs: Vec<Attribute>,
    vis: Visibility,
    asyncness: Option<Token![async]>,
    name: Ident,
    /// Its return type and its body.
    rest: TokenStream,
}

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let (attrs, vis) = (input.call(Attribute::parse_outer)?, input.parse()?);
        input.parse::<Option<Token![const]>>()?;
        let asyncness = input.parse()?;
        input.parse::<Token![fn]>()?;
        let (name, generics) = (input.parse()?, input.parse::<Generics>()?);
        if !generics.params.is_empty() {
            return Err(Error::new_spanned(generics, "a test cannot be generic"));
        }
        let parameters;
        parenthesized!(parameters in input);
        if !parameters.is_empty() {
            let message = "a test takes no arguments; `racefuzz::random` gives seeded values";
            return Err(Error::new_spanned(parameters.parse::<TokenStream>()?, message));
        }
        Ok(Self { attrs, vis, asyncness, name, rest: input.parse()? })
    }
}

/// The test that stands in for `item`.
pub fn test(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let config = options::config(options)?;
    let Function { mut attrs, vis, asyncness, name, rest } = syn::parse2(item)?;
    if let Some(second) = attrs.iter().find(|attribute| is_test(attribute)) {
        let message = "`#[racefuzz::test]` already makes this a test; remove this attribute";
        return Err(Error::new_spanned(second, message));
    }
    // Left to libtest, it would take any finding for the panic that is expected.
    let mut should_panic = attrs.extract_if(.., |a| a.path().is_ident("should_panic"));
    let expected_panic = match should_panic.next() {
        Some(attribute) => expected_panic(&attribute)?,
        None => quote!(::core::option::Option::None),
    };
    should_panic.for_each(drop);

    let body = match asyncness {
        Some(_) => quote!(|| ::racefuzz::future::block_on(#name())),
        None => quote!(#name),
    };
    Ok(quote! {
        #[::core::prelude::v1::test]
        #(#attrs)*
        #vis fn #name() {
            #asyncness fn #name() #rest
            #config.check_test(#expected_panic, #body);
        }
    })
}

/// Whether it is `#[test]`, `#[tokio::test]` or the like.
fn is_test(attribute: &Attribute) -> bool {
    attribute.path().segments.last().is_some_and(|segment| segment.ident == "test")
}

/// A `#[should_panic]` as an `Option<Option<&str>>`, with the text that the message must contain.
fn expected_panic(attribute: &Attribute) -> Result<TokenStream> {
    let mut text: Option<Expr> = None;
    match &attribute.meta {
        Meta::Path(_) => {}
        Meta::NameValue(pair) => text = Some(pair.value.clone()),
        Meta::List(list) => list.parse_nested_meta(|option| {
            if !option.path.is_ident("expected") {
                return Err(option.error(r#"expected `expected = "part of the message"`"#));
            }
            text = Some(option.value()?.parse()?);
            Ok(())
        })?,
    }
    let option = quote!(::core::option::Option);
    Ok(match text {
        Some(text) => quote!(#option::Some(#option::Some(#text))),
        None => quote!(#option::Some(#option::None)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cannot_be_a_test_is_refused() {
        for (item, expected) in [
            ("fn t(x: u8) {}", "a test takes no arguments"),
            ("fn t<T>() {}", "a test cannot be generic"),
            ("#[test] fn t() {}", "`#[racefuzz::test]` already makes this a test"),
            ("#[tokio::test] async fn t() {}", "`#[racefuzz::test]` already makes this a test"),
            ("#[should_panic(with = 1)] fn t() {}", "expected `expected = "),
            ("struct S;", "expected `fn`"),
        ] {
            let error = test(TokenStream::new(), item.parse().unwrap()).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{item}: {error}");
        }
    }
}
