import threading

from gnn_tax.runs.writing import lock_folder


def test_a_second_job_waits_for_the_folder(tmp_path):
    entered = threading.Event()

    def second():
        with lock_folder(tmp_path):
            entered.set()

    with lock_folder(tmp_path):
        threading.Thread(target=second).start()
        assert not entered.wait(0.3)
    assert entered.wait(30)
