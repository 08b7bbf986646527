"""The application shell: the main window, its actions and menus, the welcome screen and the workspace."""
