"""Operating system services: files, application directories, the error log and worker processes."""
