"""Run as a program: walk forward in ViZDoom, whose log and crashes belong to the process."""

import hashlib
import sys

import vizdoom

game = vizdoom.DoomGame()
game.set_doom_game_path(sys.argv[1])
game.set_doom_scenario_path("t.wad")
game.set_doom_map("MAP01")
game.set_window_visible(False)
game.set_sound_enabled(False)
game.set_console_enabled(True)
game.set_seed(1)
game.set_available_buttons([vizdoom.Button.MOVE_FORWARD])
game.add_game_args("+developer 1")
game.init()
frames = hashlib.sha256()
for _ in range(70):
    game.make_action([1])
    frames.update(game.get_state().screen_buffer.tobytes())
x = game.get_game_variable(vizdoom.GameVariable.POSITION_X)
game.close()
print(f"\nwalked {x} {frames.hexdigest()}")
