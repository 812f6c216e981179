"""Debug symbols, from repair to their destination."""
