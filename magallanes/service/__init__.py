"""Every operation, as a method with a validated request and a typed view. Front ends import nothing below this."""
