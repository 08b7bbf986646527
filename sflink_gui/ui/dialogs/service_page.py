"""The page of the Evidence sources dialog for one web service: its settings and the user's consent."""

from functools import partial
from urllib.parse import urlsplit

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import ServiceConfig, ServiceKind
from sflink_gui.ui import preferences
from sflink_gui.ui.jobs.progress import run_modal_job
from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.controls import create_button, create_label
from sflink_gui.ui.widgets.layouts import (
    CollapsibleSection,
    FieldGridLayout,
    create_container,
    create_hbox,
    create_scroll_area,
    create_vbox,
)
from sflink_gui.ui.widgets.text_formatting import format_tooltip
from sflink_gui.workflows import services
from sflink_gui.workflows.consent import is_source_approved
from sflink_gui.workflows.services import create_service

CONTACT_SETTING = "contact"


class ServiceForm(QWidget):
    """The fields for a service's URL, settings and API key."""

    settings_edited = Signal()

    def __init__(self, kind: ServiceKind, saved_service: ServiceConfig | None, is_approved: bool) -> None:
        """Fill the fields from `saved_service`, ignoring its contact address unless `is_approved`."""
        super().__init__()
        self._kind = kind
        values = {setting.name: setting.default for setting in kind.settings}
        values |= saved_service.settings if saved_service else {}
        if not is_approved:  # a contact address is personal, so never adopt one from another user's project
            values[CONTACT_SETTING] = preferences.get_preference(CONTACT_SETTING, "")
        basic_layout = FieldGridLayout()
        advanced_layout = FieldGridLayout()
        url = saved_service.url if saved_service else ""
        self.url_field = self._add_text_field(
            advanced_layout if kind.default_url else basic_layout, self.tr("Address"), url
        )
        self.url_field.setPlaceholderText(kind.default_url)
        self.api_key_field = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self.api_key_field.textChanged.connect(self.settings_edited)
        self.delete_key_button = create_button(self.tr("Forget the key"), role="link")
        self.setting_fields: dict[str, QLineEdit] = {}
        for setting in kind.settings:
            layout = advanced_layout if setting.is_advanced else basic_layout
            self.setting_fields[setting.name] = self._add_text_field(
                layout, setting.label, values[setting.name], setting.hint
            )
        if kind.key_label:
            hint = self.tr("Kept in this computer's keyring, and never in the project")
            key_row = create_container(create_hbox(self.api_key_field, self.delete_key_button))
            basic_layout.add_field(kind.key_label, key_row, hint)
            self.api_key_field.setAccessibleName(kind.key_label)
        self.advanced_section = CollapsibleSection(self.tr("Advanced"), advanced_layout)
        self.setLayout(create_vbox(basic_layout, self.advanced_section))
        self.delete_key_button.hide()

    def build_service(self) -> ServiceConfig:
        """Return the service in the fields, without its key. Raises UserError if a field is invalid."""
        settings = {name: field.text() for name, field in self.setting_fields.items()}
        return create_service(self._kind.kind, self.url_field.text(), settings)

    def show_key_status(self, is_saved: bool) -> None:
        """Indicate in the key field whether a key is saved, and display the button to delete it if so."""
        self.api_key_field.setPlaceholderText(self.tr("One is saved for this address") if is_saved else "")
        self.delete_key_button.setVisible(is_saved)

    def _add_text_field(
        self, layout: FieldGridLayout, caption: str, value: object, hint: str = ""
    ) -> QLineEdit:
        """Add to `layout` and return a line edit containing `value`, whose edits emit `settings_edited`."""
        field = QLineEdit(str(value))
        field.textChanged.connect(self.settings_edited)
        layout.add_field(caption, field, hint)
        return field


def get_service_host(service: ServiceConfig) -> str:
    """Return the host, with any port, of the URL of `service`, which `create_service` must have validated."""
    return urlsplit(service.url).netloc


class ServicePage(QWidget):
    """A page on which the user configures, tests, enables and disables one service."""

    source_changed = Signal()
    new_service_requested = Signal()  # for another service of the same kind

    def __init__(
        self, session: ProjectSession, kind: ServiceKind, saved_service: ServiceConfig | None
    ) -> None:
        """Build the form and buttons for `saved_service`, or for a new service of `kind` if None."""
        super().__init__()
        self._session = session
        self.service_kind = kind
        self.saved_service = saved_service  # as stored in the project; None if it is not
        self.is_enabled = saved_service is not None and is_source_approved(session.project, saved_service)
        self.form = ServiceForm(kind, saved_service, self.is_enabled)
        self.task = TaskWidget(session.job_manager)
        self.test_result_label = create_label()
        self.test_result_label.hide()
        self._is_edited = False
        self.consent_label = create_label(role="banner")
        self.enable_button = create_button("", self._enable_service, "primary")
        self.disable_button = create_button("", self._disable_service)
        self.test_button = create_button(self.tr("&Test"), self._test_service)
        test_description = self.tr("Sends one trial search, with none of your forms.")
        self.test_button.setToolTip(format_tooltip(test_description))
        self.test_button.setAccessibleDescription(test_description)
        self.add_service_button = create_button(
            self.tr("Add another language or address"), self.new_service_requested.emit, "link"
        )
        limits_label = create_label(self.tr("Limits: {limits}").format(limits=kind.limits_text), "muted")
        content = create_vbox(
            create_label(kind.title, "heading"),
            create_label(kind.purpose_text),
            limits_label,
            self.form,
            None,
        )
        button_row = create_hbox(
            self.enable_button, self.test_button, self.disable_button, None, self.add_service_button
        )
        self.setLayout(
            create_vbox(
                create_scroll_area(content), self.task, self.test_result_label, self.consent_label, button_row
            )
        )
        self.form.settings_edited.connect(self._on_settings_edited)
        self.form.delete_key_button.clicked.connect(self._delete_key)
        self._update_controls()
        self._refresh_key_status()

    @property
    def has_unsaved_changes(self) -> bool:
        """Whether the form was edited, and the service is off, has new settings or has a new key."""
        return self._is_edited and (
            not self.is_enabled
            or self._build_service_or_none() != self.saved_service
            or bool(self.form.api_key_field.text())
        )

    def format_status(self) -> str:
        """Return the text of this source's "In use" cell: on, awaiting approval, or off."""
        if self.is_enabled:
            return self.tr("✓ On")
        return self.tr("! Off: choose") if self.saved_service else self.tr("Off")

    def _build_service_or_none(self) -> ServiceConfig | None:
        """Return the service that the form describes, or None if a field is invalid."""
        try:
            return self.form.build_service()
        except UserError:
            return None

    def _on_settings_edited(self) -> None:
        """Mark the form as edited, discard any running test and its result, and update the controls."""
        self._is_edited = True
        self.task.discard_job()
        self.test_result_label.hide()
        self._update_controls()

    def _update_controls(self) -> None:
        """Update the consent text, which names the host that would receive the forms, and the buttons."""
        entered_service = self._build_service_or_none()
        is_url_approved = (
            self.is_enabled
            and self.saved_service is not None
            and entered_service is not None
            and entered_service.url == self.saved_service.url
        )
        if entered_service is None:
            template = self.tr("Fill in the address and settings. Nothing is sent until you turn it on.")
        elif is_url_approved:
            template = self.tr("On. When you find links, your short and long forms are sent to {host}.")
        else:
            template = self.tr(
                "If you turn this on, your short and long forms will be sent to {host} when you find links."
            )
        sentences = [template.format(host=get_service_host(entered_service) if entered_service else "")]
        if self.saved_service and not self.is_enabled:
            warning = self.tr(
                "This came with the project, and is off on this computer. Its address is {url}."
            )
            sentences.insert(0, warning.format(url=self.saved_service.url))
        self.consent_label.setText(" ".join(sentences))
        self.enable_button.setText(
            self.tr("&Save changes") if is_url_approved else self.tr("Turn &on and allow this")
        )
        self.enable_button.setAccessibleDescription(self.consent_label.text())
        self.enable_button.setVisible(not self.is_enabled or self.has_unsaved_changes)
        self.disable_button.setText(self.tr("Turn o&ff") if self.is_enabled else self.tr("&Remove"))
        self.disable_button.setVisible(self.saved_service is not None)
        self.add_service_button.setVisible(self.is_enabled)

    def _enable_service(self) -> None:
        """Save and approve the service in the form, with any new key, replacing one saved at another URL.

        The contact setting is also saved as the user's default. A UserError is displayed on the page.
        """
        project = self._session.project
        previous_service = self.saved_service
        api_key = self.form.api_key_field.text()
        missing_key_message = self.tr("{service} needs a key. Enter it first.").format(
            service=self.service_kind.title
        )

        def save_service(service: ServiceConfig, _: Progress) -> None:
            """Store the key, enable `service`, and disable the previous one if its URL differs."""
            if api_key:
                services.store_key(service, api_key)
            elif self.service_kind.is_key_required and not services.has_key(service):
                raise UserError(missing_key_message)
            services.enable_service(project, service)
            if previous_service and previous_service.url != service.url:
                services.disable_service(project, previous_service)

        with self.task.error_label.catch_user_errors():
            service = self.form.build_service()
            run_modal_job(self, self.tr("Saving"), partial(save_service, service))
            if CONTACT_SETTING in service.settings:
                preferences.set_preference(CONTACT_SETTING, service.settings[CONTACT_SETTING])
            self.form.api_key_field.clear()
            self._set_saved_service(service)
            self._refresh_key_status()

    def _disable_service(self) -> None:
        """Remove the saved service, if any, from the project, and display the page as off."""
        with self.task.error_label.catch_user_errors():
            if self.saved_service:
                services.disable_service(self._session.project, self.saved_service)
            self._set_saved_service(None)

    def _set_saved_service(self, service: ServiceConfig | None) -> None:
        """Display `service` as saved and enabled, or the page as off if None, and emit `source_changed`."""
        self.saved_service = service
        self.is_enabled = service is not None
        self._is_edited = False
        self.test_button.setFocus()
        self._update_controls()
        self.source_changed.emit()

    def _test_service(self) -> None:
        """Start a job that sends one test search to the service in the form. An entered key is not stored."""
        self.test_result_label.hide()
        with self.task.error_label.catch_user_errors():
            service = self.form.build_service()
            title = self.tr("Trying {host}").format(host=get_service_host(service))
            check_service = partial(
                services.check_service, service, unsaved_key=self.form.api_key_field.text()
            )
            self.task.start_job(check_service, self._show_test_success, title)

    def _show_test_success(self, message: str) -> None:
        """Display `message` after a check mark."""
        self.test_result_label.setText(f"✓ {message}")
        self.test_result_label.show()

    def _refresh_key_status(self) -> None:
        """Check in the background whether the keyring has a key for the service, and display the result.

        Only an enabled service is checked, because a locked keyring prompts for its password.
        """
        service = self.saved_service
        if self.service_kind.key_label and self.is_enabled and service:
            self._session.job_manager.start_job(
                lambda _: services.has_key(service), self.form.show_key_status, owner=self
            )

    def _delete_key(self) -> None:
        """Delete the service's key from the keyring in a modal job, and update the key field."""
        with self.task.error_label.catch_user_errors():
            service = self.saved_service or self.form.build_service()
            run_modal_job(self, self.tr("Forgetting the key"), lambda _: services.delete_key(service))
            self.form.api_key_field.setFocus()
            self.form.show_key_status(False)
            self._refresh_key_status()
