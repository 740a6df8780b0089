import pickle
import runpy
from pathlib import Path

import leastcost as lc
import numpy as np
import pytest
import torch
from leastcost import reference
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

POLICY = lc.Policy(lc.CostMatrix.ordinal(range(5)), logits=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_tensors_that_require_gradients(dtype, layout):
    logits = (
        (3 * torch.randn(2, 5, 9, 8, generator=torch.manual_seed(0)))
        .to(dtype, memory_format=layout)
        .requires_grad_()
    )
    expected = reference.decide(logits.detach().double().numpy(), POLICY, axis=1)
    np.testing.assert_array_equal(POLICY.decide(logits, axis=1), expected)
    np.testing.assert_array_equal(POLICY.decide(logits[:, :, 1:], axis=1), expected[:, 1:])
    assert POLICY.decide_one(logits[0, :, 0, 0]) == expected[0, 0, 0]
    labels = torch.from_numpy(expected).clone()
    labels[0] = -100
    assert lc.mean_cost(labels, expected, POLICY.costs, ignore=-100, sample_weight=logits[:, 0].abs()) == 0


def test_tensors_that_cannot_be_read():
    with pytest.raises(TypeError, match="dense"):
        POLICY.decide(torch.eye(5).to_sparse())


def test_a_loader_with_two_workers():
    y = torch.tensor([0, 1] * 2000)
    sampler = lc.EpochSampler(lc.example_weights(y, lc.CostMatrix.binary(fp=1, fn=3)), size=2000)
    loader = DataLoader(
        TensorDataset(torch.arange(len(y)), y), batch_size=100, sampler=sampler, num_workers=2
    )
    epochs = []
    for epoch in range(2):
        sampler.set_epoch(epoch)
        rows, labels = map(torch.cat, zip(*loader, strict=True))
        assert rows.tolist() == list(sampler)
        assert labels.float().mean().item() == pytest.approx(0.75, abs=0.04)
        epochs.append(rows.tolist())
    assert (len(loader), epochs[0] == epochs[1]) == (20, False)


def test_lightning_does_not_share_out_a_ranks_share_again():
    samplers = [lc.EpochSampler([1, 2, 3, 4], size=8, rank=rank, world_size=2) for rank in (0, 1)]
    assert all(isinstance(sampler, DistributedSampler) for sampler in samplers)  # What Lightning asks.
    assert not isinstance(whole := lc.EpochSampler([1, 2, 3, 4], size=8), DistributedSampler)
    assert [list(sampler) for sampler in samplers] == [list(whole)[::2], list(whole)[1::2]]
    loaded = pickle.loads(stored := pickle.dumps(samplers[1]))
    assert (type(loaded), list(loaded), b"torch" in stored) == (type(samplers[1]), list(samplers[1]), False)


def test_the_example_on_a_real_model(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "named_entities.py"), run_name="__main__")
    print(shown := capsys.readouterr().out)
    assert "[redact: Maria] [redact: Lopez] met" in shown
    assert "is over" in shown
