"""The HTTP API and the page. They parse requests, call the service and present its views."""
