import threading

from gnn_tax.runs.writing import locked


def test_a_second_job_waits_for_the_folder(tmp_path):
    entered = threading.Event()

    def second():
        with locked(tmp_path):
            entered.set()

    with locked(tmp_path):
        threading.Thread(target=second).start()
        assert not entered.wait(0.3)
    assert entered.wait(30)
