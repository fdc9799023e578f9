"""The end-to-end tests that `make windows` leaves out, by the start of their names, and why."""

_SIGNALS = "Windows has no SIGTERM"
_LOCALE = "under LANG=C it is Wine that cannot spell the name"
_NAMES = "Windows refuses a file name with a control character"

NOT_ON_WINDOWS = {
    "test_a_signal_stops_the_run_cleans_up_and_reports[15": _SIGNALS,
    "test_text_survives_any_locale_and_folder_name[C]": _LOCALE,
    "test_generate_names_its_files_in_what_the_file_system_can_spell": _LOCALE,
    "test_output_holds_no_typed_credential_and_no_control_character": _NAMES,
}
