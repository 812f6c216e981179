"""Install a wheel in a test environment, import it and run the project's test command."""
