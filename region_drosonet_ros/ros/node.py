"""The lifecycle node `vpr`: its states, services and diagnostics."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.expand_topic_name import expand_topic_name
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.node import PublisherEventCallbacks
from std_srvs.srv import Trigger

from region_drosonet_ros import defaults
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.localization.localizer import Localizer
from region_drosonet_ros.ros.outputs import Outputs
from region_drosonet_ros.ros.parameters import declare_parameters
from region_drosonet_ros.ros.session import ros_session
from region_drosonet_ros.ros.tracker import Tracker

_TICKS_PER_SECOND = 4


class VprNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__('vpr')
        self._loaded: tuple[str, Localizer, Outputs] | None = None
        self._tracker: Tracker | None = None
        self._failure = ''
        self._ticks = 0
        self._seed_is_due = False
        self.values = declare_parameters(self, lambda: self._loaded is not None)
        self._diagnostics = self.create_publisher(DiagnosticArray, '/diagnostics', 10)
        self._refuse_invalid_transitions()
        self._serve('~/reset', self._reset)
        self._serve('~/relocalize', Tracker.relocalize)
        # A steady clock, so that the camera is found even while simulated time stands still.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(1 / _TICKS_PER_SECOND, self._tick, clock=steady)

    def create_publisher(self, *arguments: Any, **options: Any) -> Any:
        """Without rclpy's QoS warnings, which subscribers give too, and which slow each wake-up."""
        options.setdefault('event_callbacks', PublisherEventCallbacks(use_default_callbacks=False))
        return super().create_publisher(*arguments, **options)

    def _refuse_invalid_transitions(self) -> None:
        """rclpy raises out of its service when one is asked for by id, which ends the process."""
        change_state = self._service_change_state.callback

        def guarded(request: Any, response: Any) -> Any:
            valid = [each[0] for each in self._state_machine.available_transitions]
            if request.transition.label or request.transition.id in valid:
                return change_state(request, response)
            self.get_logger().warning(f'Transition {request.transition.id} is not possible now.')
            return response

        self._service_change_state.callback = guarded

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._load)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._start)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._stop)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._unload)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._unload)

    def _attempt(self, step: Callable[[], None]) -> TransitionCallbackReturn:
        self._failure = ''
        try:
            step()
        except Exception as error:  # rclpy would hide it.
            self._failure = str(error)
            self.get_logger().error(self._failure)
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _load(self) -> None:
        values = self.values
        path = Path(values.model) if values.model else defaults.map_path()
        localizer = Localizer.load(path, single_frame=values.single_frame, threads=values.threads)
        site = localizer.map.site
        trained_on = next((route.topic for route in site.routes.values() if route.topic), None)
        if values.image_topic:
            topic, reason = values.image_topic, 'image_topic'
        elif trained_on and self.get_namespace() == '/':
            topic, reason = trained_on, 'the topic that the map was trained on'
        else:
            transport = '/compressed' if (trained_on or '').endswith('/compressed') else ''
            topic = defaults.IMAGE_TOPIC + transport
            reason = 'the default; set image_topic for another'
        for name in topic, values.initialpose_topic, values.odom_topic or 'odom':
            expand_topic_name(name, self.get_name(), self.get_namespace())  # Refuses a bad name.
        if values.publish_tf and not values.odom_topic:
            raise VprError('publish_tf needs odometry: set odom_topic.')
        if values.publish_tf or values.relocalize_on_start:
            for number, route in site.routes.items():
                if not route.survey:
                    why = route.why_no_landmarks
                    self.get_logger().warning(f'Route {number} gives no verified poses: {why}.')
        self._seed_is_due = values.relocalize_on_start
        self.get_logger().info(f'Loaded {path}: {len(site)} places. Camera: {topic} ({reason})')
        self._loaded = topic, localizer, Outputs(self, localizer.map, values)

    def _start(self) -> None:
        assert self._loaded
        self._tracker = Tracker(self, *self._loaded, self.values)

    def _stop(self) -> None:
        if self._tracker:
            self._tracker.close()
        self._tracker = None

    def _unload(self) -> None:
        self._stop()
        if self._loaded:
            _, _, outputs = self._loaded
            outputs.close()
        self._loaded = None

    def _tick(self) -> None:
        if self._tracker:
            self._tracker.camera.follow()
        self._relocalize_if_due()
        self._ticks += 1
        if self._ticks % _TICKS_PER_SECOND == 0:
            self._publish_diagnostics()

    def _publish_diagnostics(self) -> None:
        if self._tracker:
            status = self._tracker.status()
        else:
            status = DiagnosticStatus(
                level=DiagnosticStatus.ERROR if self._failure else DiagnosticStatus.WARN,
                message=self._failure or ('inactive' if self._loaded else 'unconfigured'),
            )
        status.name = f'{self.get_fully_qualified_name()[1:]}: place recognition'
        status.hardware_id = self._tracker.camera.topic if self._tracker else 'none'
        array = DiagnosticArray(status=[status])
        array.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(array)

    def _serve(self, name: str, action: Callable[[Tracker], str]) -> None:
        def respond(_request: Trigger.Request, _response: Trigger.Response) -> Trigger.Response:
            if self._tracker is None:
                return Trigger.Response(success=False, message='The node is not active.')
            try:
                return Trigger.Response(success=True, message=action(self._tracker))
            except VprError as refusal:
                return Trigger.Response(success=False, message=str(refusal))

        self.create_service(Trigger, name, respond)

    def _reset(self, tracker: Tracker) -> str:
        tracker.reset()
        return 'Forgot the sequence belief.'

    def _relocalize_if_due(self) -> None:
        if self._seed_is_due and self._tracker:
            with suppress(VprError):
                self.get_logger().info(self._tracker.relocalize())
                self._seed_is_due = False


def run_node(ros_arguments: list[str]) -> None:
    with ros_session(ros_arguments) as stop:
        node = VprNode()
        executor = SingleThreadedExecutor()
        try:
            if node.values.autostart:
                for transition in node.trigger_configure, node.trigger_activate:
                    if transition() != TransitionCallbackReturn.SUCCESS:
                        raise SystemExit(1)  # The transition has logged why.
            executor.add_node(node)
            while not stop.is_set():
                executor.spin_once()
        finally:
            executor.shutdown()
            node.destroy_node()
