"""A sweep with Optuna, which prunes poor trials through the run's callback. It needs: pip install optuna"""

import tempfile

import optuna

import trickgym
from trickgym_training import train

SCORE = "score/against_rule"


def objective(trial):
    def report(event):
        if SCORE in event.metrics:  # after each check
            trial.report(event.metrics[SCORE], event.steps)
            if trial.should_prune():
                raise optuna.TrialPruned

    ppo = {"tables": 256, "rollout_steps": 8, "minibatch": 512}
    ppo["learning_rate"] = trial.suggest_float("learning_rate", 1e-4, 3e-2, log=True)
    with tempfile.TemporaryDirectory() as folder:
        run = train("okinawa_pots", ppo=ppo, steps=100_000, checks=4, callback=report, out=folder, progress=False)
    return trickgym.evaluate("okinawa_pots", run.agent, "rule", seed=1).mean  # seed 0 is kept for the final result


study = optuna.create_study(
    direction="maximize", sampler=optuna.samplers.TPESampler(seed=0), pruner=optuna.pruners.MedianPruner(2)
)
study.optimize(objective, n_trials=5)
pruned = study.get_trials(states=[optuna.trial.TrialState.PRUNED])
print(f"Pruned {len(pruned)} trials. The best scored {study.best_value:+.2f} points a deal, with {study.best_params}")
