"""The Python interface. Each function makes one request of the service, with the settings of the environment."""
