//! The async benchmark programs on tokio, and a test for each size that is measured.

/// The programs. A benchmark also compiles them with shuttle's replacement as `tokio`.
pub mod programs {
    include!("programs.rs");
}

#[cfg(test)]
mod mutex {
    #[tokio::test]
    async fn clean() {
        crate::programs::mutex(4, 25).await;
    }
}

#[cfg(test)]
mod channel {
    #[tokio::test]
    async fn clean() {
        crate::programs::channel(20).await;
    }
}

#[cfg(test)]
mod requests {
    #[tokio::test]
    async fn clean() {
        crate::programs::requests(8).await;
    }
}
