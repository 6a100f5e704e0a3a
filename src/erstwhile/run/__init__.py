"""Running the stages in order: settings, methods, engines and the result."""
