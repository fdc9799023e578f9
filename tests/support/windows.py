"""The end-to-end tests that `make windows` leaves out, by a part of their ids, and why."""

_SIGNALS = "Windows has no SIGTERM"
_LOCALE = "under LANG=C it is Wine that cannot spell the name"
_NAMES = "Windows refuses a file name with a control character"
_RESET = "Wine 8 reports a reset connection as a closed one"

NOT_ON_WINDOWS = {
    "test_a_signal_stops_the_run_cleans_up_and_reports[15": _SIGNALS,
    "test_text_survives_any_locale_and_folder_name[C]": _LOCALE,
    "test_generate_names_its_files_in_what_the_file_system_can_spell": _LOCALE,
    "test_output_holds_no_typed_credential_and_no_control_character": _NAMES,
    "test_a_misbehaving_server_costs_one_step_and_is_asked_once[a reset in": _RESET,
    "test_small_input_that_grows_ends_with_a_message[lists]": "it needs a limit on memory",
    "test_pool.py": "it finds and signals processes as on Linux; test_windows.py has a run on several processes",
}
